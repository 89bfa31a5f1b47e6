// Pool tasks that no event loop looks after: those of third-party addons, and of Workers that have ended.
import { currentSettings } from '../../config/current.js';
import { formatDuration } from '../../config/duration.js';
import { raise } from '../../incidents/raise.js';
import { HURRIED_TICK, limit, TICK } from './clock.js';
import { isExempt } from './files.js';
import { pool } from './native.js';

let anyStuck = false;
/** By thread, the last task that was reported. */
const reported = new Map<number, number>();

/** Only the main thread is told. */
export function noteStuckThreads(count: number): void {
  anyStuck = count > 0;
}

/** Reports each task that is past the limit, and fails a file call that it waits in. Returns when to look again. */
export function reviewStrangers(): number {
  if (!anyStuck || pool === undefined) return Number.POSITIVE_INFINITY;
  let next = TICK;
  for (const [index, task, elapsed, unclaimed, call, descriptor, path] of pool.threads()) {
    if (Math.min(elapsed, unclaimed) < Math.max(limit, 4 * TICK)) continue;
    const onFile = descriptor < 0 ? path !== '' : path.startsWith('/');
    if (path !== '' && isExempt(descriptor < 0 ? path : descriptor)) continue;
    const stops = onFile && currentSettings().mode === 'enforce';
    if (stops) pool.interrupt(index, call);
    if (reported.get(index) === task) continue;
    reported.set(index, task);
    if (stops) next = HURRIED_TICK;
    const message = `a task in the thread pool ran past its limit of ${formatDuration(limit)}`;
    const facts = { limit, elapsed: Math.round(elapsed), path: onFile ? path : undefined };
    raise({ type: 'timeout', kind: 'pool-task', action: stops ? 'stopped' : 'reported', message, ...facts });
  }
  return next;
}
