// The two ways into a helper process. Most applications never need either.
import { lazy } from '../wrap.js';

export const calls: () => typeof import('./call.js') = lazy(() => require('./call.js'));
export const tasks: () => typeof import('./task.js') = lazy(() => require('./task.js'));
