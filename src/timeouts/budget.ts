// What a guard around a synchronous call needs to know about the callback that it runs in.
import { runningWatchdog } from './loop/watchdog.js';

/** Milliseconds left of the running callback's limit: never below 0, and `Infinity` where nothing is stopped. */
export function remainingTime(): number {
  return runningWatchdog()?.remaining() ?? Number.POSITIVE_INFINITY;
}

/**
 * Tells the watchdog which limit applies, since it cannot ask a thread that is blocked. It costs one
 * comparison unless routes or `runWithTimeout` have brought in other limits.
 */
export function settleLimit(): void {
  runningWatchdog()?.settleLimit();
}

/** Call in a timer of Parapet's, which must not end the start-up as one of the application's does. */
export function noteOwnTimer(): void {
  runningWatchdog()?.native.noteOwnTimer();
}

/** Runs a wait that the application means to make. Its time counts against no limit. */
export function exempt<T>(wait: () => T): T {
  const watchdog = runningWatchdog();
  return watchdog === undefined ? wait() : watchdog.within(Number.POSITIVE_INFINITY, () => wait());
}
