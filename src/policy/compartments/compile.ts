import { compileFunction } from 'node:vm';
import type { AnyFunction } from '../rules/outcome.js';
import type { Compartment } from './compartment.js';
import { LINK, shadowedIn } from './shadowed.js';

const CALL = /\b(?:import|eval)\s*\(/g;

/** What rewritten code calls. */
export interface Link {
  globals: object;
  evaluating(source: unknown): unknown;
  import(specifier: unknown, options?: ImportCallOptions): Promise<unknown>;
}

export function linkFor(compartment: Compartment, filename: string): Link {
  return {
    globals: compartment.globals,
    evaluating(source: unknown): unknown {
      if (typeof source === 'string') compartment.gate.demand('eval', { kind: 'code', target: 'eval' });
      return source;
    },
    async import(specifier: unknown, options?: ImportCallOptions): Promise<unknown> {
      const { importInto } = require('./esm.js') as typeof import('./esm.js');
      return importInto(compartment, `${specifier}`, filename, options);
    },
  };
}

/**
 * Whether `import(` or `eval(` may occur as code. Most are types in comments, and a parser is slow to
 * start, so V8 is asked: a stray `@` is harmless only in a comment or a string.
 */
export function mayLoadOrEvaluate(source: string): boolean {
  if (source.search(CALL) < 0) return false;
  try {
    compileFunction(`return function () { ${source.replace(CALL, '@$&')} }`);
    return false;
  } catch {
    return true;
  }
}

function rewritten(source: string): string {
  if (!mayLoadOrEvaluate(source)) return source;
  const { parse, redirect } = require('./syntax.js') as typeof import('./syntax.js');
  try {
    return redirect(source, parse(source, 'script'));
  } catch (error) {
    // V8 words the syntax error. If it finds none, the calls that were not rewritten fail or are checked.
    if (error instanceof SyntaxError) return source;
    throw error;
  }
}

/**
 * Compiles a function that sees the compartment's globals. They are parameters of an outer function,
 * so the body can declare the same names, and reading one costs no more than a closure variable.
 */
export function compileIn(
  compartment: Compartment,
  head: string,
  body: string,
  filename: string,
): AnyFunction {
  const source = rewritten(`(${head}${body}\n})`);
  const names = shadowedIn(source, source.includes(`${LINK}.evaluating(`));
  const columnOffset = -`return (${head}`.length;
  const outer = compileFunction(`return ${source}`, [LINK, ...names], { filename, columnOffset });
  return outer(linkFor(compartment, filename), ...names.map((name) => compartment.globals[name]));
}
