import { type Directive, isDirective, type Lexed, type Token } from './tokens.js';

type Item = Token | Directive;

interface Arm {
  /** The condition without a leading `!`, so that `#ifdef X` and `#ifndef X` are known to disagree. */
  condition: string;
  expected: boolean;
  body: (Item | Arm[])[];
  seen: boolean;
}

const MAX_READINGS = 24;
const FIXED: [string, boolean][] = [
  ['', true],
  ['0', false],
  ['1', true],
];

function armOf({ name, operands }: Directive): Arm {
  const words = operands.map((token) => token.text).filter((text) => !/^(?:[()]|defined)$/.test(text));
  const negated = words.length === 2 && words[0] === '!';
  const condition = name === 'else' ? '' : words.slice(negated ? 1 : 0).join(' ');
  return { condition, expected: negated === name.endsWith('ndef'), body: [], seen: false };
}

function nest(items: Item[]): Arm['body'] {
  const top: Arm['body'] = [];
  const open: Arm[][] = [];
  for (const item of items) {
    const body = open.at(-1)?.at(-1)?.body ?? top;
    if (!isDirective(item)) body.push(item);
    else if (/^if(?:n?def)?$/.test(item.name)) {
      const group = [armOf(item)];
      body.push(group);
      open.push(group);
    } else if (/^el(?:se|if(?:n?def)?)$/.test(item.name)) open.at(-1)?.push(armOf(item));
    else if (item.name === 'endif') open.pop();
    else body.push(item);
  }
  return top;
}

/** The arms that can still be taken under the conditions that this reading has settled. */
function possible(group: Arm[], settled: Map<string, boolean>): Arm[] {
  const arms = group.filter((arm) => settled.get(arm.condition) !== !arm.expected);
  const certain = arms.findIndex((arm) => settled.has(arm.condition));
  return certain < 0 ? arms : arms.slice(0, certain + 1);
}

function hasUnseen(arm: Arm): boolean {
  if (!arm.seen) return arm.body.some((item) => Array.isArray(item) || !isDirective(item));
  return arm.body.some((item) => Array.isArray(item) && possible(item, new Map(FIXED)).some(hasUnseen));
}

/** Appends one reading of `body` to `out`, and returns how many arms it was the first to take. */
function read(body: Arm['body'], settled: Map<string, boolean>, out: Item[]): number {
  let fresh = 0;
  for (const item of body) {
    if (!Array.isArray(item)) {
      out.push(item);
      continue;
    }
    const arms = possible(item, settled);
    const wanted = arms.find(hasUnseen);
    const taken = wanted ?? arms[0];
    if (!taken) continue;
    // An arm that is taken only for want of another must not stand in the way of an unseen one.
    if (wanted) {
      for (const earlier of arms.slice(0, arms.indexOf(taken)))
        settled.set(earlier.condition, !earlier.expected);
      settled.set(taken.condition, taken.expected);
    }
    if (!taken.seen) fresh++;
    taken.seen = true;
    fresh += read(taken.body, settled, out);
  }
  return fresh;
}

/**
 * The file as several configurations of the preprocessor would see it, which between them take every
 * arm of every `#if` but `#if 0`. `complete` is false if that needed more readings than the limit.
 */
export function readings({ items }: Lexed): { all: Item[][]; complete: boolean } {
  const file: Arm = { condition: '', expected: true, body: nest(items), seen: true };
  const all: Item[][] = [];
  while (all.length < MAX_READINGS) {
    const out: Item[] = [];
    if (read(file.body, new Map(FIXED), out) === 0 && all.length > 0) break;
    all.push(out);
    if (!hasUnseen(file)) break;
  }
  return { all, complete: all.length < MAX_READINGS };
}
