import { type Case, constant, create, EMPTY, FALSY, type Facts, type Value } from './values.js';

/** Facts in layers, all of which hold. New ones go into the last. */
type Known = Facts[];

/** Deeper merges forget their cases, which bounds the cost of each question about a value. */
const MAX_DEPTH = 5;
const MAX_CASES = 30;
const REMEMBERED_JOINS = 6;
const NOTHING = constant(0);

function recorded(value: Value, known: Known): number {
  let mask = value.mask;
  for (const facts of known) mask &= facts.get(value) ?? -1;
  return mask;
}

function agrees(facts: Facts, known: Known): boolean {
  for (const [value, mask] of facts) if ((recorded(value, known) & mask) === 0) return false;
  return true;
}

/** The cases of a merged value that are still possible, each with the facts to read it under. */
function casesOf(value: Value, known: Known): [Value, Known][] {
  return (value.cases ?? [])
    .filter((each) => agrees(each.facts, known))
    .map((each) => [each.value, [...known, each.facts]]);
}

function maskOf(value: Value, known: Known): number {
  const mask = recorded(value, known);
  if (value.base) return mask & (maskOf(value.base, known) | (value.failure ? EMPTY : 0));
  if (!value.cases) return mask;
  return mask & casesOf(value, known).reduce((all, [each, facts]) => all | maskOf(each, facts), 0);
}

/** The unmerged values that `value` can be, each with what it can still be on its path. */
export function leavesOf(
  value: Value,
  known: Known,
  limit = -1,
): { value: Value; mask: number; known: Known }[] {
  if (value.cases) {
    const mask = limit & recorded(value, known);
    return casesOf(value, known).flatMap(([each, facts]) => leavesOf(each, facts, mask));
  }
  const mask = limit & maskOf(value, known);
  return mask === 0 ? [] : [{ value, mask, known }];
}

/** What holds whichever of `alternatives` does. */
function unite([first, ...others]: Facts[]): Facts {
  const united: Facts = new Map();
  for (const [value, mask] of first ?? []) {
    let all = mask;
    for (const other of others) all |= other.get(value) ?? -1;
    if (all !== -1) united.set(value, all);
  }
  return united;
}

function record(value: Value, mask: number, known: Known): void {
  const facts = known.at(-1) as Facts;
  facts.set(value, (facts.get(value) ?? value.mask) & mask);
}

function narrowCases({ cases = [], since = 0 }: Value, mask: number, known: Known): boolean {
  const survivors = cases.flatMap((each) => {
    if (!agrees(each.facts, known)) return [];
    const facts = new Map(each.facts);
    return narrow(each.value, mask, [...known, facts]) ? [facts] : [];
  });
  for (const [value, united] of unite(survivors)) record(value, united, known);
  // A join that lay on one path alone says nothing about the others, so they cannot contradict it.
  const inner: Facts = new Map();
  for (const facts of survivors) {
    for (const [value, left] of facts)
      if (value.role === 'selector' && value.id > since) inner.set(value, (inner.get(value) ?? 0) | left);
  }
  for (const [value, left] of inner) record(value, left, known);
  return survivors.length > 0;
}

/** Records that `value` is one of `mask`, and all that follows. False if it cannot be. */
function narrow(value: Value, mask: number, known: Known): boolean {
  const left = maskOf(value, known) & mask;
  if (left === 0) return false;
  record(value, left, known);
  if (value.cases) return narrowCases(value, left, known);
  if (value.base && !(value.failure && left & EMPTY)) return narrow(value.base, left, known);
  const implied = (left & FALSY) === 0 ? value.test?.yes : (left & ~FALSY) === 0 ? value.test?.no : undefined;
  return implied?.every(([other, otherMask]) => narrow(other, otherMask, known)) ?? true;
}

function merge(cases: Case[], since: number): Value {
  const values = cases.map((each) => each.value);
  const first = values[0] as Value;
  if (values.every((value) => value === first)) return first;
  const { role, trail, memory, type } =
    values.find((value) => value.trail) ?? values.find((value) => value.role || value.memory) ?? first;
  const depth = 1 + Math.max(...values.map((value) => value.depth ?? 0));
  const mask = cases.reduce((all, each) => all | maskOf(each.value, [each.facts]), 0);
  return create(depth > MAX_DEPTH ? { mask } : { mask, role, trail, memory, type, cases, depth, since });
}

/** What is known at one point of a function, over all the paths that reach it. */
export class State {
  /** Variables and fields. A name that starts with `$` is the analysis's own, and is zero until it is set. */
  readonly slots: Map<string, Value>;
  readonly facts: Facts;
  readonly known: Known;
  /** No path reaches this point. */
  dead = false;
  /** The last test on the way here, if JavaScript decides it. */
  decision: Value | undefined;
  /** The paths of recent joins. When a test rules out all but one, that one's facts hold again. */
  #joins: Facts[][] = [];

  constructor(slots = new Map<string, Value>(), facts: Facts = new Map()) {
    this.slots = slots;
    this.facts = facts;
    this.known = [facts];
  }

  fork(): State {
    if (this.dead) return State.join([]);
    const copy = new State(new Map(this.slots), new Map(this.facts));
    copy.decision = this.decision;
    copy.#joins = this.#joins;
    return copy;
  }

  mask(value: Value): number {
    return maskOf(value, this.known);
  }

  assume(value: Value, mask: number): void {
    if (this.dead) return;
    const learnt = this.#learn(value, mask);
    this.dead = !learnt;
    if (!learnt) return;
    const isRuledOut = (path: Facts): boolean => {
      for (const [each, left] of learnt) if (((path.get(each) ?? -1) & left) === 0) return true;
      return false;
    };
    if (!this.#joins.some((paths) => paths.some(isRuledOut))) return;
    const joins = this.#joins.map((paths) =>
      paths.some(isRuledOut) ? paths.filter((path) => !isRuledOut(path)) : paths,
    );
    for (const [only, other] of joins) {
      if (only && !other && agrees(only, this.known))
        for (const [each, left] of only) record(each, left, this.known);
    }
    this.#joins = joins.filter((paths) => paths.length > 1);
  }

  /** Carries on as the code does, as if `value` were one of `mask`, so that one fault is reported once. */
  presume(value: Value, mask: number): void {
    this.#learn(value, mask);
  }

  /** The new facts, or undefined with nothing changed if `value` cannot be one of `mask`. */
  #learn(value: Value, mask: number): Facts | undefined {
    const facts: Facts = new Map();
    if (!narrow(value, mask, [this.facts, facts])) return undefined;
    for (const [each, left] of facts) this.facts.set(each, (this.facts.get(each) ?? -1) & left);
    return facts;
  }

  /** Where paths meet. The states must not be used again. */
  static join(all: State[]): State {
    const states = all.filter((state) => !state.dead);
    if (states.length <= 1) return states[0] ?? Object.assign(new State(), { dead: true });
    if (states.length > MAX_CASES) return State.join([State.join(states.splice(0, MAX_CASES)), ...states]);
    const first = states[0] as State;
    const joined = new State(new Map(), unite(states.map((state) => state.facts)));
    const selector = create({ mask: -1, role: 'selector' });
    let since = 0;
    for (const value of joined.facts.keys()) if (value.role === 'selector') since = Math.max(since, value.id);
    const paths = states.map((state, index) => {
      const own: Facts = new Map([[selector, 1 << index]]);
      for (const [value, mask] of state.facts) if (joined.facts.get(value) !== mask) own.set(value, mask);
      return own;
    });
    joined.facts.set(selector, 2 ** states.length - 1);
    const common = first.#joins.filter((join) => states.every((state) => state.#joins.includes(join)));
    joined.#joins = [...common.slice(1 - REMEMBERED_JOINS), paths];
    for (const state of states) {
      for (const [slot, value] of state.slots) {
        if (joined.slots.has(slot)) continue;
        if (states.every((other) => other.slots.get(slot) === value)) joined.slots.set(slot, value);
        else {
          const cases = states.map((other, index) => ({
            value: other.slots.get(slot) ?? (slot.startsWith('$') ? NOTHING : create()),
            facts: paths[index] as Facts,
          }));
          joined.slots.set(slot, merge(cases, since));
        }
      }
    }
    return joined;
  }
}
