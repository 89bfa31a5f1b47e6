// What native/pool/ exports, and the bindings of Node that the guards stand in front of.
import { addonSection } from '../addon.js';

// biome-ignore lint/suspicious/noExplicitAny: a guard passes on whatever it was given
export type AnyFunction = (this: any, ...args: any[]) => any;

/** A pool thread that is in a task. `descriptor` is -1 and `path` empty unless it waits in a file call. */
export type ThreadRow = [
  index: number,
  task: number,
  age: number,
  unclaimed: number,
  call: number,
  descriptor: number,
  path: string,
];

interface PoolSection {
  /** `late` if libuv's pool had started already, `blind` if /proc does not show what threads do. */
  start(
    size: number,
    spares: number,
    total: number,
    patience: number,
    enforce: boolean,
    onStuck: (stuck: number, spares: number) => void,
  ): 'ready' | 'late' | 'blind';
  resize(size: number): void;
  threads(): ThreadRow[];
  /** Says that this event loop looks after the thread's task. */
  claim(index: number): void;
  /** Makes the system call return ETIMEDOUT, if the thread is still in it. */
  interrupt(index: number, call: number): void;
  describeDescriptor(descriptor: number): number;
  describePath(path: string): number;
  pathOf(descriptor: number): string;
}

/** What a synchronous call needs beyond the usual: a check for terminals, and one for reads that never block. */
export const Watch = { nothing: 0, streams: 1, endlessRead: 2 } as const;

interface FileCallsSection {
  /**
   * A stand-in for `original`. A call with a request at `requestAt` goes to `submit`. Any other goes straight
   * through, unless there is a reason to ask `admit`, which sends it to `wait` by returning true. If the
   * watchdog ended the call, `stopped` gets the milliseconds that it took and its arguments.
   */
  guard(
    requestAt: number,
    watch: number,
    ...functions: [
      original: AnyFunction,
      submit: AnyFunction,
      admit: AnyFunction,
      wait: AnyFunction,
      stopped: AnyFunction,
    ]
  ): AnyFunction;
  /** `admit` is asked while the first 32 bits of `word` are not 0. */
  askWhile(word: SharedArrayBuffer): void;
  askAlways(): void;
}

export const pool: PoolSection | undefined = addonSection<PoolSection>('pool');
export const fileCalls: FileCallsSection | undefined = addonSection<FileCallsSection>('fileCalls');

// Taken now, because a policy may take it away later.
const { binding } = process as unknown as { binding(name: string): unknown };

/** One of Node's bindings, or nothing under its permission model. */
export function nodeBinding<T>(name: string): T | undefined {
  const quiet = Object.getOwnPropertyDescriptor(process, 'noDeprecation');
  Reflect.set(process, 'noDeprecation', true);
  try {
    return binding(name) as T;
  } catch {
    return undefined;
  } finally {
    if (quiet === undefined) Reflect.deleteProperty(process, 'noDeprecation');
    else Reflect.defineProperty(process, 'noDeprecation', quiet);
  }
}
