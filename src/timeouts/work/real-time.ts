// Taken at start, so that the application's fake timers neither stop the guards nor count their timers.
import timers = require('node:timers');

type Timers = typeof timers;

export const setTimeout: Timers['setTimeout'] = timers.setTimeout;
export const clearTimeout: Timers['clearTimeout'] = timers.clearTimeout;
export const setImmediate: Timers['setImmediate'] = timers.setImmediate;
export const clearImmediate: Timers['clearImmediate'] = timers.clearImmediate;

const { uptime } = process;

/** Milliseconds, alike in all threads. */
export const now = (): number => uptime() * 1000;
