import { duration, type Schema } from './schema-parts.js';

export const routesSchema: Schema = {
  description: 'Limits by route, such as { "POST /reports/*": "10s" }.',
  type: 'object',
  additionalProperties: duration('Limit for each callback of a request on this route.'),
};
