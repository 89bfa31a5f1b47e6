// One asynchronous file call, from its submission until the pool gives it back.
import { formatDuration } from '../../config/duration.js';
import { raise } from '../../incidents/raise.js';
import { type Scope, scopes } from '../../incidents/scope.js';
import { timedOut } from '../timed-out.js';
import { isUnlimited, later, limit, stops } from './clock.js';
import { isExempt, pathOf } from './files.js';
import type { Operation } from './operations.js';
import { type Origin, takeOrigin } from './origin.js';
import { pending } from './pending.js';
import { holdFile, markSlow, refusal, refusedFile, subjectOf } from './slow-files.js';

/** A `readFile`, whose steps share one limit so that data cannot trickle in for ever. */
export class WholeCall {
  spent = 0;
  reported = false;
  readonly unlimited: boolean = isUnlimited(scopes.getStore());
  readonly origin = takeOrigin();

  /** `ownsBuffer` if nobody but the call can see the memory that it reads into. */
  constructor(readonly ownsBuffer: boolean) {}
}

/** The arguments of a Node-style callback. */
export type Outcome = [error: unknown, ...results: unknown[]];

function isTimedOut(outcome: Outcome): boolean {
  return (outcome[0] as NodeJS.ErrnoException | null)?.code === 'ETIMEDOUT';
}

export abstract class Task {
  readonly scope: Scope | undefined = scopes.getStore();
  readonly origin: Origin;
  /** What `describe` gave for the file early in the task's life, or 0. */
  description = 0;
  /** Whether the kernel has nothing of the caller's to write into or read from. */
  detached: boolean;
  /** Whether the task changes the file, which for an `open` depends on its flags. */
  changes: boolean;
  /** Its place in the order of submission. */
  serial = 0;
  older: Task | undefined;
  newer: Task | undefined;
  /** Whether the task is known to have left the queue, and the milliseconds since. */
  started = false;
  spent = 0;
  /** Set once the task is past its limit. */
  overrun: Overrun | undefined;
  /** Called when the caller gets the outcome, for a sliced write that waits for this task. */
  onDelivery: (() => void) | undefined;
  #exempt: boolean | undefined;

  constructor(
    readonly operation: Operation,
    readonly file: unknown,
    readonly other: unknown,
    readonly call: WholeCall | undefined,
  ) {
    this.origin = call?.origin ?? takeOrigin();
    this.detached = operation.moves === undefined || call?.ownsBuffer === true;
    this.changes = operation.changes;
    if (call?.unlimited || isUnlimited(this.scope)) this.#exempt = true;
  }

  /** Hands the outcome to the caller. */
  protected abstract deliver(outcome: Outcome): void;
  /** Runs `work` in the caller's async context. */
  protected abstract inContext(work: () => void): void;
  /** Sees a result before the caller does. */
  protected abstract accept(outcome: Outcome): void;
  /** Frees what a result holds when the caller will never see it. */
  protected abstract discard(outcome: Outcome): void;
  /** Whether a write left some of its data unwritten. */
  protected abstract isShort(outcome: Outcome): boolean;

  get exempt(): boolean {
    this.#exempt ??= isExempt(this.file) || isExempt(this.other);
    return this.#exempt;
  }

  get elapsed(): number {
    return Math.max(this.spent, this.call?.spent ?? 0);
  }

  /** The pool has given the task back. A result that came before the error was delivered still counts. */
  finish(outcome: Outcome): void {
    pending.remove(this);
    const overrun = this.overrun ?? this.#unexpected(outcome);
    if (overrun?.abandoned !== undefined) {
      for (const release of overrun.abandoned) release();
      if (!outcome[0]) this.discard(outcome);
    } else if (stops && overrun !== undefined && this.#lost(overrun, outcome)) {
      if (!outcome[0]) this.discard(outcome);
      this.deliver([this.#error(overrun)]);
    } else {
      if (!outcome[0]) this.accept(outcome);
      this.deliver(outcome);
    }
  }

  /** Of two tasks on one file, a signal that was meant for the one may have ended the other. */
  #unexpected(outcome: Outcome): Overrun | undefined {
    if (!isTimedOut(outcome)) return undefined;
    const culprit = refusedFile(this.operation, this.file, this.other);
    return { refused: culprit !== undefined, culprit, since: 0, interrupted: true };
  }

  #lost({ interrupted }: Overrun, outcome: Outcome): boolean {
    if (this.call !== undefined || isTimedOut(outcome)) return true;
    return interrupted && (Boolean(outcome[0]) || this.isShort(outcome));
  }

  /** Delivers the error although the pool still has the task. Its files are refused until it is back. */
  abandon(overrun: Overrun): void {
    const files = this.changes ? [this.file, this.other] : [];
    // A copy only reads its source.
    if (this.operation.content && this.other !== undefined) files.shift();
    const error = this.#error(overrun);
    overrun.abandoned = files.flatMap((file) => holdFile(file, file === this.file ? this.description : 0));
    this.failSoon(error);
  }

  failSoon(error: Error): void {
    this.inContext(() => later(() => this.deliver([error])));
  }

  /** For a task that goes on: in report mode, or because the kernel has the caller's memory. */
  report(overrun: Overrun): void {
    const whole = this.call ?? overrun;
    if (whole.reported || overrun.refused) return;
    whole.reported = true;
    const facts = this.#facts(overrun);
    if (!stops) return void timedOut(facts);
    const { kind, subject, syscall, path, elapsed } = facts;
    const message = `${subject} is past its limit of ${formatDuration(limit)}, and cannot be interrupted`;
    raise(
      {
        type: 'timeout',
        kind,
        action: 'reported',
        message,
        limit,
        elapsed: Math.round(elapsed),
        syscall,
        path,
      },
      this.scope,
    );
  }

  #facts({ culprit }: Overrun): Parameters<typeof timedOut>[0] {
    const { scope, origin, elapsed } = this;
    const { syscall } = this.operation;
    const path = pathOf(culprit ?? this.file);
    return { kind: 'task', subject: subjectOf(syscall, path), limit, elapsed, syscall, path, scope, origin };
  }

  #error(overrun: Overrun): Error {
    const { operation, scope, origin } = this;
    if (overrun.refused) return refusal(operation, overrun.culprit, { limit, scope, origin });
    const error = timedOut(this.#facts(overrun));
    if (overrun.culprit !== undefined) markSlow(operation, overrun.culprit, this.description);
    return error;
  }
}

export interface Overrun {
  /** The task is ended early because its file timed out in another. */
  refused: boolean;
  /** The file to blame, if that is known. */
  culprit: unknown;
  /** Milliseconds for which the task has run since. */
  since: number;
  /** Whether its thread was told to fail a system call. */
  interrupted: boolean;
  reported?: boolean;
  /** Set once the caller has had the error without the task: what to call when it is back. */
  abandoned?: Array<() => void>;
}
