export { TimeoutError } from './errors.js';
export type { Incident } from './incidents/incident.js';
export * from './policy/api.js';
export { runWithTimeout } from './timeouts/run-with-timeout.js';
