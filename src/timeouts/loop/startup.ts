// Tells when the entry script has loaded. Loading is slow by nature, and has a limit of its own.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { NativeLoop } from './native.js';
import { stackBeneath } from './stack.js';

const IMPORT_START = 'tracing:module.import:start';
const IMPORT_RETURN = 'tracing:module.import:end';
const IMPORT_END = 'tracing:module.import:asyncEnd';
const LOADER_DEPTH = 200;

// Taken before fake timers can replace them.
const { nextTick } = process;
const { queueMicrotask } = globalThis;

/** Node 20 traces no imports, but has this listener on `exit` while an ES module entry is pending. */
function isEntryMarker(listener: { name: string }): boolean {
  return listener.name === 'handleProcessExit';
}

export class Startup {
  readonly #native: NativeLoop;
  readonly #endsAt: number;
  readonly #imports = new Set<unknown>();
  #isEntryPending = true;
  #isServing = false;

  constructor(native: NativeLoop, limit: number) {
    this.#native = native;
    this.#endsAt = process.uptime() + limit / 1000;
    subscribe(IMPORT_START, this.#onImport);
    subscribe(IMPORT_RETURN, this.#onReturn);
    subscribe(IMPORT_END, this.#onImported);
    nextTick(this.#checkSoon);
  }

  /** A server that takes requests has started, whatever its entry script still waits for. */
  noteRequest(): void {
    if (this.#isServing) return;
    this.#isServing = true;
    this.#finish();
  }

  /**
   * Whether the running callback loads modules for an application that is still starting, as a framework
   * does with its plugins once it has read their folder. A timer that does so is ordinary work.
   */
  isLoading(isIo: boolean): boolean {
    if (this.#isServing || process.uptime() > this.#endsAt || !(isIo || this.#isEntryPending)) return false;
    return stackBeneath(this.isLoading, true, LOADER_DEPTH).includes('node:internal/modules/');
  }

  /** Whether `stack` is that of an ES module entry script in the middle of its evaluation. */
  isEvaluating(stack: string): boolean {
    return this.#isEntryPending && stack.includes('node:internal/modules/esm/module_job');
  }

  readonly #onImport = (context: unknown): void => void this.#imports.add(context);

  /** Node 26 imports an entry script synchronously, and has a result only if it has yet to await something. */
  readonly #onReturn = (context: unknown): void => {
    const trace = context as { result?: unknown };
    if ('result' in trace && trace.result === undefined) this.#onImported(context);
  };

  readonly #onImported = (context: unknown): void => {
    this.#imports.delete(context);
    this.#checkSoon();
  };

  /** After the promise jobs, in which one import may follow on another. */
  readonly #checkSoon = (): void => queueMicrotask(() => nextTick(this.#check));

  readonly #check = (): void => {
    if (!this.#isEntryPending || this.#imports.size > 0) return;
    if (process.listeners('exit').some(isEntryMarker)) process.once('removeListener', this.#checkSoon);
    else this.#finish();
  };

  #finish(): void {
    this.#isEntryPending = false;
    this.#imports.clear();
    unsubscribe(IMPORT_START, this.#onImport);
    unsubscribe(IMPORT_RETURN, this.#onReturn);
    unsubscribe(IMPORT_END, this.#onImported);
    this.#native.endStartup();
  }
}
