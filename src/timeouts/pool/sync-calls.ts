// Puts a guard in front of one file function. A synchronous call has what remains of its callback's limit:
// the watchdog ends the system call, and the guard turns what comes back into a TimeoutError.
import { disguise } from '../../builtins.js';
import { currentSettings } from '../../config/current.js';
import { scopes } from '../../incidents/scope.js';
import { exempt, settleLimit } from '../budget.js';
import { callTimedOut } from '../timed-out.js';
import { describe, isListedExempt, isOrdinary, pathOf, Trait } from './files.js';
import { type AnyFunction, fileCalls, Watch } from './native.js';
import { OPERATIONS, type Operation } from './operations.js';
import { markSlow, refusal, refusedFile, subjectOf } from './slow-files.js';

/** Descriptors above the standard three that were opened on a terminal or a standard stream. */
const interactive = new Set<unknown>();

function isInteractive(file: unknown): boolean {
  if (file === 0) return true;
  const candidate =
    typeof file === 'string'
      ? file.startsWith('/dev/') || file.startsWith('/proc/self/fd/')
      : interactive.has(file) || file === 1 || file === 2;
  if (!candidate || (describe(file) & Trait.interactive) === 0) return false;
  // A pipe that nobody drains holds the loop like any stall, though the write is never failed.
  return (file !== 1 && file !== 2) || pathOf(file)?.startsWith('/dev/') === true;
}

/** Throws if the call is refused. True if it is a wait that the application means to make. */
function admit(operation: Operation, file: unknown, other: unknown): boolean {
  settleLimit();
  if (operation === OPERATIONS.close) return false;
  if ((operation.content && isInteractive(file)) || isListedExempt(file) || isListedExempt(other))
    return true;
  const refused = refusedFile(operation, file, other);
  if (refused === undefined) return false;
  const scope = scopes.getStore();
  if (scope?.limit === Number.POSITIVE_INFINITY) return false;
  throw refusal(operation, refused, { limit: scope?.limit ?? currentSettings().timeout, scope });
}

function stopped(operation: Operation, waited: number, file: unknown, other: unknown): Error {
  const suspects = (other === undefined ? [file] : [file, other]).filter((one) => !isOrdinary(one));
  const path = pathOf(suspects[0] ?? file);
  const error = callTimedOut(subjectOf(operation.syscall, path), { syscall: operation.syscall, path });
  // A file is not to blame for a callback that had used up its time before.
  if (suspects.length === 1 && waited >= error.limit / 2) markSlow(operation, suspects[0]);
  return error;
}

function watchOf(operation: Operation): number {
  if (operation === OPERATIONS.readFileUtf8) return Watch.endlessRead;
  return operation.content ? Watch.streams : Watch.nothing;
}

/** `submit` gets the asynchronous calls. `fileOf` finds the file where it is no argument. */
export function guard(
  operation: Operation,
  original: AnyFunction,
  submit: AnyFunction = original,
  fileOf: (receiver: never, args: unknown[]) => unknown = (_, args) => args[operation.fileAt],
): AnyFunction {
  const { requestAt, otherAt } = operation;
  const otherOf = (args: unknown[]): unknown => (otherAt === undefined ? undefined : args[otherAt]);

  function ask(this: never, ...args: unknown[]): boolean {
    return admit(operation, fileOf(this, args), otherOf(args));
  }
  function wait(this: never, ...args: unknown[]): unknown {
    const result = exempt(() => original.apply(this, args));
    if (operation === OPERATIONS.open) {
      interactive.add(result);
      fileCalls?.askAlways();
    }
    return result;
  }
  function fail(this: never, waited: number, ...args: unknown[]): unknown {
    const error = stopped(operation, waited, fileOf(this, args), otherOf(args));
    if (operation !== OPERATIONS.fstat || args[3] !== true) throw error;
    // readFileSync would leak its descriptor if this threw. It goes on to a read, which is refused.
    markSlow(operation, args[0]);
    return new Float64Array(18);
  }
  function withoutAddon(this: never, ...args: unknown[]): unknown {
    if (args[requestAt] !== undefined) return submit.apply(this, args);
    ask.apply(this, args);
    return original.apply(this, args);
  }
  const native = fileCalls?.guard(requestAt, watchOf(operation), original, submit, ask, wait, fail);
  return disguise(native ?? withoutAddon, original);
}
