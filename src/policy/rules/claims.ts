import { readFileSync } from 'node:fs';
import type { Compartment } from '../compartments/compartment.js';
import { Module } from '../compartments/node-module.js';
import { isParapet } from '../compartments/packages.js';
import { coreClass, hasMember } from './core-classes.js';
import type { Claim, RuleSet } from './rule-set.js';

const literal = (text: string): string => text.replace(/[^\w]/g, '\\$&');

/** Fields and private classes show nowhere but in the source, so that is where their names are looked for. */
function isInSources(pattern: string, { rule }: Claim, rules: RuleSet, compartment: Compartment): boolean {
  const expression = new RegExp(`(?<![\\w$])${pattern}(?![\\w$])`);
  const files = [
    ...compartment.files,
    ...(rules.caller ? [rules.caller] : []),
    ...Object.keys(Module._cache),
  ];
  const read = (file: string): string => {
    try {
      return isParapet(file) ? '' : readFileSync(file, 'utf8');
    } catch {
      return '';
    }
  };
  const script = process.execArgv.join('\n');
  return (
    expression.test(script.replaceAll(rule.selector, '')) ||
    files.some((file) => expression.test(read(file).replaceAll(rule.selector, '')))
  );
}

/** Checks a rule against the exports of its module. One on a member of a class becomes a rule on that class. */
export function checkClaim(claim: Claim, exports: unknown, rules: RuleSet, compartment?: Compartment): void {
  const { rule, root, steps } = claim;
  let holder = Object(exports);
  if (steps[0] !== undefined && !(steps[0] in holder) && 'default' in holder) holder = Object(holder.default);
  for (const [index, step] of steps.entries()) {
    const isLast = index === steps.length - 1;
    if (step in holder) {
      if (!isLast) holder = Object(holder[step]);
      continue;
    }
    // Which variables are set differs from one run to the next.
    if (root === 'process' && steps[0] === 'env') return;
    const isClass = isLast && typeof holder === 'function' && holder.prototype !== undefined;
    const isField = (): boolean =>
      /^[A-Z]/.test(holder.name) &&
      compartment !== undefined &&
      isInSources(literal(step), claim, rules, compartment);
    if (!isClass || !(hasMember(holder, step) || isField())) {
      throw rules.unknown(rule, `${[root, ...steps.slice(0, index)].join('.')} has no member "${step}"`);
    }
    rules.addTypeRule(holder.name, step, rule);
  }
  if (
    steps.length === 0 &&
    typeof (holder.default ?? holder) !== 'function' &&
    typeof holder !== 'function'
  ) {
    throw rules.unknown(rule, `${root} is no function, so name one of its members`);
  }
}

/** Checks a rule on a class of the library, of a dependency or of the application. */
export function checkTypeClaim(claim: Claim, rules: RuleSet, compartment: Compartment): void {
  const {
    rule,
    root,
    steps: [key = ''],
  } = claim;
  const name = literal(root);
  if (
    !isInSources(
      `((class|function)\\s+${name}|${name}\\s*[=:]\\s*(class|function))`,
      claim,
      rules,
      compartment,
    )
  ) {
    throw rules.unknown(
      rule,
      coreClass(root) ? `${root} has no member "${key}"` : `no class ${root} is loaded`,
    );
  }
  const isInherited = hasMember(require('node:stream').Duplex, key);
  if (!isInherited && !isInSources(literal(key), claim, rules, compartment))
    throw rules.unknown(rule, `${root} has no member "${key}"`);
}
