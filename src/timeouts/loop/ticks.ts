import { disguise } from '../../builtins.js';
import type { Watchdog } from './watchdog.js';

/** Lets the addon see ticks and promise jobs that hand over to each other while the loop starves. */
export function reportTicks({ native, attention }: Watchdog): void {
  const { nextTick } = process;
  const { noteTick } = native;
  process.nextTick = disguise((...args: Parameters<typeof nextTick>): void => {
    if (attention[0] !== 0) noteTick();
    nextTick(...args);
  }, nextTick);
}
