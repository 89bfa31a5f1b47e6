/** What native/loop calls. All but `adoptStuck` run in the middle of the application's code. */
export interface Handlers {
  /** Calls `settle` with the limit of the running scope. `callback` tells callbacks apart. */
  settle(callback: number, isIo: boolean): void;
  /** Raises the incident, and returns the error to throw. */
  timeOut(limit: number, elapsed: number, isStartup: boolean, isInRegex: boolean): Error;
  learnRareSites(): boolean;
  /** Whether the place that far from the start of `fn` is in `fn` itself, with no handler around it. */
  hasNothingToCatch(fn: () => unknown, linesDown: number, column: number): boolean;
  deoptimize(fn: () => unknown): void;
  deoptimizeAll(): void;
  /** Runs in a copy of the process. Returns the incident as JSON, a line break, and its text for the log. */
  completeStuck(json: string): string;
  adoptStuck(json: string, isLogged: boolean): void;
}

/** The `loop` section of the addon. Times are milliseconds. */
export interface NativeLoop {
  /** Sets this thread up. The word in the result is not zero while `noteTick` is wanted. */
  create(
    handlers: Handlers,
    limit: number,
    startupLimit: number,
    hardLimit: number,
    enforce: boolean,
    precise: boolean,
    readableLog: boolean,
    threadId: number,
    ownFolder: string,
  ): SharedArrayBuffer;
  /** Evaluates `source` with V8's `%Natives` allowed. */
  runWithNatives(source: string, isAllowedAlready: () => boolean): unknown;
  /** New sites are of `kind` until `endProbe`. With `thrower`, that function is thrown at one instead. */
  beginProbe(kind: number, thrower?: () => void): void;
  /** Whether a site of that kind came by. */
  endProbe(): boolean;
  /** Calls `probe` a few times, to find the counter that makes loops poll. */
  learnLoopCounter(probe: () => unknown): boolean;
  emptyLoopCounter(fn: () => unknown): void;
  /** Starts the watchdog thread, and tells whether that worked. */
  start(): boolean;
  stop(): void;
  /** What runs from here is a new callback, with this limit if it is known. */
  beginCallback(limit: number | undefined): void;
  settle(limit: number, isNewOwner: boolean): void;
  setScopeLimits(tightest: number, loosest: number): void;
  /** Gives the code up to `pop` a limit of its own. Needs no `pop` if it returns false. */
  push(limit: number): boolean;
  pop(): void;
  remaining(): number;
  strike(): [limit: number, elapsed: number, isStartup: boolean];
  endStartup(): void;
  noteTick(): void;
  noteUncaught(): void;
  noteOwnTimer(): void;
}

/** The `log` section of the addon. */
export interface NativeLog {
  /** An empty path means stderr. */
  setPath(path: string): void;
  write(text: string): void;
}
