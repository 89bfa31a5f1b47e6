import type { Dirent } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import type { Need } from '../grants/need.js';
import { toPath } from '../grants/paths.js';
import { revising, type Style } from '../rules/outcome.js';
import { onPath } from './fs-needs.js';
import { type Call, type Operation, optionsIn } from './guard.js';

function folderOf(options: unknown): string {
  return resolve(toPath(optionsIn(options).cwd)?.toString() ?? '.');
}

/** A pattern starts from its steps before the first wildcard. */
function needs([patterns, options]: unknown[]): Need[] {
  return [patterns].flat().flatMap((pattern) => {
    if (typeof pattern !== 'string') return [];
    const wildcard = pattern.search(/[*?[{(]/);
    const start = wildcard < 0 ? pattern : pattern.slice(0, pattern.lastIndexOf(sep, wildcard) + 1);
    return onPath(wildcard < 0 ? 'stat' : 'list', resolve(folderOf(options), start));
  });
}

/** Braces, `..` and links can lead anywhere from there, so each match is checked as well. */
function checker({ gate, api, args }: Call): (match: string | Dirent) => void {
  const seen = new Set<string>();
  return (match) => {
    const steps = typeof match === 'string' ? [match] : [match.parentPath, match.name];
    const path = resolve(folderOf(args[1]), ...steps);
    if (seen.has(dirname(path))) return;
    for (const need of onPath('stat', path, false)) gate.demand(api, need);
    if (onPath('list', dirname(path)).every((need) => gate.isGranted(need))) seen.add(dirname(path));
  };
}

async function* checked(call: Call): AsyncGenerator<unknown> {
  const check = checker(call);
  for await (const match of call.run(call.args) as AsyncIterable<string | Dirent>) {
    check(match);
    yield match;
  }
}

/** For the functions that give an async iterator, which fail on its first step. */
export function failingIterator(error: Error): AsyncIterable<never> {
  const iterator = { next: () => Promise.reject(error), [Symbol.asyncIterator]: () => iterator };
  return iterator as AsyncIterable<never>;
}

export function globOperation(style: Style): Operation {
  if (style === 'promise') return { needs, refuse: failingIterator, proceed: checked };
  return {
    style,
    needs,
    proceed: (call) =>
      revising(style, call.args, call.run, (matches) => {
        (matches as string[]).forEach(checker(call));
        return matches;
      }),
  };
}
