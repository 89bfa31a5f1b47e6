import type { Schema } from './schema-parts.js';

/** Top-level settings of the thread pool and of slow resources. */
export interface PoolSettings {
  slowResources?: object;
}

export const poolSchemas: Record<keyof PoolSettings, Schema> = {
  slowResources: { description: 'How files and host names that timed out are refused.', type: 'object' },
};
