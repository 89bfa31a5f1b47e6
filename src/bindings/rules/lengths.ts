import { ingredients, isNumeric, markTested, unbounded } from '../flow/numbers.js';
import type { Call, Run } from '../flow/run.js';
import { HUGE, NEGATIVE, type Value } from '../flow/values.js';
import type { Span } from '../syntax/tree.js';
import type { Severity } from './catalogue.js';

function report(run: Run, node: Span, source: Value, message: string, severity: Severity): void {
  run.report({ rule: 'unchecked-length', site: run.site(node), message, trail: source.trail, severity });
  run.state.presume(source, ~(HUGE | NEGATIVE));
}

/** True if every upper limit that `number` was given is itself of JavaScript's choosing. */
function hasOnlyLooseLimits(run: Run, number: Value): boolean {
  const limits =
    run.limits.get(number)?.filter((limit) => limit.constant === undefined || limit.constant > 1) ?? [];
  return (
    number.role === 'number' &&
    limits.length > 0 &&
    limits.every((limit) => unbounded(run, limit, HUGE).length > 0)
  );
}

/** Memory at `pointer` is read or written, at the index or up to the size `amount`. */
export function checkAccess(
  run: Run,
  pointer: Value,
  amount: Value | undefined,
  node: Span,
  severity: Severity = 'error',
): void {
  const { memory } = pointer;
  const size = ingredients(memory?.length);
  const numbers = [...(pointer.memory ? (pointer.parts ?? []) : []), ...(amount ? [amount] : [])];
  for (const { source, bits } of numbers.flatMap((number) => unbounded(run, number))) {
    // The length of a real object is too much only for memory whose own size is known to be another.
    if (
      size.has(source) ||
      (source.role === 'length' && memory?.kind !== 'fixed' && memory?.kind !== 'buffer')
    )
      continue;
    if (
      source.role === 'length' &&
      memory?.length &&
      run.tested.has(memory.length) &&
      run.tested.has(source) &&
      !(memory.kind === 'fixed')
    )
      continue;
    const what = source.role === 'length' ? 'A length' : 'A number';
    const problem = bits & HUGE ? 'has no upper bound' : 'may be negative';
    report(
      run,
      node,
      source,
      `${what} from JavaScript ${problem}, and decides how far ${run.quote(node)} reaches into memory.`,
      severity,
    );
    if (memory?.length) markTested(run, memory.length);
    return;
  }
  const loose =
    memory?.kind === 'fixed' &&
    [...ingredients(amount)].find((each) => !size.has(each) && hasOnlyLooseLimits(run, each));
  if (loose)
    report(
      run,
      node,
      loose,
      `A number from JavaScript is compared only with another, and decides how far ${run.quote(node)} reaches into memory of a fixed size.`,
      severity,
    );
  const length = memory?.kind === 'buffer' ? memory.length : undefined;
  if (!length || run.tested.has(length) || numbers.some((number) => ingredients(number).has(length))) return;
  const message = `${run.quote(node)} reaches into a buffer whose length is never tested, and JavaScript can pass a shorter one.`;
  report(run, node, pointer, message, severity);
  markTested(run, length);
}

/** A pointer that is followed by a number among a call's arguments is most likely a range of bytes. */
export function checkPointerAndSize(run: Run, { args, node }: Call, severity: Severity): void {
  for (const [index, { value }] of args.entries()) {
    const size = args
      .slice(index + 1, severity === 'error' ? undefined : index + 2)
      .find((each) => isNumeric(each.value) || (severity === 'error' && each.value.constant))?.value;
    const isSize = size && (severity === 'error' || size.role === 'number' || value.parts?.length);
    if (isSize && (severity === 'error' ? value.memory : value.memory?.kind === 'buffer'))
      checkAccess(run, value, size, node, severity);
  }
}

export function checkStackSize(run: Run, size: Value, node: Span): void {
  const source = unbounded(run, size)[0]?.source;
  if (source)
    report(
      run,
      node,
      source,
      'A size from JavaScript has no upper bound, and that much is taken from the stack.',
      'error',
    );
}
