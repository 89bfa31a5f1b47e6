import type { Duration } from './duration.js';
import { duration, type Schema, section } from './schema-parts.js';

/** Top-level settings of the thread pool and of slow resources. */
export interface PoolSettings {
  spareThreads?: number;
  slowResources?: {
    for?: Duration;
    atMost?: Duration;
    permanent?: boolean;
    exempt?: string[];
  };
}

export const POOL_DEFAULTS = { spareThreads: 16, for: '30s', atMost: '10m' } as const;

export const poolSchemas: Record<keyof PoolSettings, Schema> = {
  spareThreads: {
    description: 'How many stuck threads of the pool can be replaced at one time.',
    type: 'integer',
    minimum: 0,
    maximum: 256,
    default: POOL_DEFAULTS.spareThreads,
  },
  slowResources: section('How files and host names that timed out are refused.', {
    for: duration('How long the first refusal lasts. Each further timeout doubles it.', POOL_DEFAULTS.for),
    atMost: duration('Where the doubling ends.', POOL_DEFAULTS.atMost),
    permanent: { description: 'Refuse until the process ends.', type: 'boolean', default: false },
    exempt: {
      description: 'Files, and folders of files, that the application means to wait on.',
      type: 'array',
      items: { type: 'string', pattern: '\\S' },
    },
  }),
};
