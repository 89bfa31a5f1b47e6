import { isMainThread } from 'node:worker_threads';
import type { Settings } from '../../config/settings.js';
import { unprotected } from '../../incidents/unprotected.js';
import { surviveTimeouts } from './recovery.js';
import { reportTicks } from './ticks.js';
import { runningWatchdog, startWatchdog } from './watchdog.js';

export function install(settings: Settings): void {
  const problem = startWatchdog(settings);
  if (problem !== undefined) unprotected('stalls of the event loop will not be stopped', problem);
  const watchdog = runningWatchdog();
  surviveTimeouts(watchdog?.native);
  if (watchdog === undefined) return;
  reportTicks(watchdog);
  if (!isMainThread)
    (require('./parked-workers.js') as typeof import('./parked-workers.js')).allowParking(watchdog);
}
