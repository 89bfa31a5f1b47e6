// What is settled before a synchronous file call, and after one that the watchdog has ended.
import { currentSettings } from '../../config/current.js';
import { scopes } from '../../incidents/scope.js';
import { exempt, settleLimit } from '../budget.js';
import { callTimedOut } from '../timed-out.js';
import { isUnlimited } from './clock.js';
import { describe, isListedExempt, isOrdinary, pathOf, Trait } from './files.js';
import { OPERATIONS, type Operation } from './operations.js';
import { here } from './origin.js';
import { markSlow, refusal, refusedFile, subjectOf } from './slow-files.js';

/** Descriptors that were open on a terminal or on stdin when last seen. */
const interactive = new Set<unknown>(
  // A pipe that nobody drains holds the loop like any stall, though the write is never failed.
  [1, 2].filter((descriptor) => pathOf(descriptor)?.startsWith('/dev/')),
);

function isInteractive(file: unknown): boolean {
  if (file === 0) return true;
  const isCandidate =
    typeof file === 'string'
      ? file.startsWith('/dev/') || file.startsWith('/proc/self/fd/')
      : interactive.size > 0 && interactive.has(file);
  if (!isCandidate) return false;
  if ((describe(file) & Trait.interactive) !== 0) return true;
  interactive.delete(file);
  return false;
}

/** Throws if the call is refused. False if it is a wait that the application means to make. */
export function admit(operation: Operation, file: unknown, other: unknown): boolean {
  settleLimit();
  if ((operation.content && isInteractive(file)) || isListedExempt(file) || isListedExempt(other))
    return false;
  const refused = refusedFile(operation, file, other);
  if (refused === undefined) return true;
  const scope = scopes.getStore();
  if (isUnlimited(scope)) return true;
  throw refusal(operation, refused, {
    limit: scope?.limit ?? currentSettings().timeout,
    scope,
    origin: here(),
  });
}

export function waitFor(operation: Operation, call: () => unknown): unknown {
  const result = exempt(call);
  if (operation === OPERATIONS.open) interactive.add(result);
  return result;
}

/** `waited` is how many milliseconds the call took, or 0 if that is not known. */
export function stopped(operation: Operation, waited: number, files: unknown[]): Error {
  const suspects = files.filter((file) => file !== undefined && !isOrdinary(file));
  const [suspect = files[0]] = suspects;
  const path = pathOf(suspect);
  const details = { syscall: operation.syscall, path, origin: here() };
  const error = callTimedOut(subjectOf(operation.syscall, path), details);
  const description = describe(suspect);
  const isLocal = description !== 0 && (description & Trait.remote) === 0;
  // Every call on a mount waits a little, so it is not to blame for a callback that had used up its time.
  if (suspects.length === 1 && (isLocal || waited >= error.limit / 2)) markSlow(operation, suspect);
  return error;
}
