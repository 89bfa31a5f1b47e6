import type { Schema } from './schema-parts.js';

export type PackagesSettings = Record<string, object>;

export const packagesSchema: Schema = {
  description: 'What each confined package is granted.',
  type: 'object',
};
