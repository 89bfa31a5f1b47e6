import type { Duration } from './duration.js';
import { duration, type Schema, section } from './schema-parts.js';

export interface BanSettings {
  after?: number;
  for?: Duration;
}

export const banSchema: Schema = section('Refuses a client that keeps causing timeouts.', {
  after: { description: 'How many timeouts earn a ban.', type: 'integer', minimum: 1, default: 3 },
  for: duration('How long a ban lasts.', '10m'),
});
