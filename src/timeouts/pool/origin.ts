// The stack of the line that starts a task. It costs half as much as a quick task, so a busy thread takes
// only some.

export interface Origin {
  stack?: string | undefined;
}

const NO_ORIGIN: Origin = { stack: '' };
/** Those of Parapet and of Node, which come before the application's. */
const EXTRA_FRAMES = 10;
const AT_ONCE = 100;
/** Milliseconds that earn one more. */
const PERIOD = 10;

let left = AT_ONCE;
let refilled = 0;

export function refillOrigins(time: number): void {
  const earned = Math.floor((time - refilled) / PERIOD);
  left = Math.min(left + earned, AT_ONCE);
  refilled += earned * PERIOD;
}

export function here(): Origin {
  const { stackTraceLimit } = Error;
  Reflect.set(Error, 'stackTraceLimit', stackTraceLimit + EXTRA_FRAMES);
  const origin = new Error();
  Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  return origin;
}

export function takeOrigin(): Origin {
  if (left === 0) return NO_ORIGIN;
  left--;
  return here();
}
