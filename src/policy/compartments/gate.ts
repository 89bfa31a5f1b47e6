import { devNull } from 'node:os';
import type { Grants } from '../grants/grants.js';
import { isFileKind, type Need } from '../grants/need.js';
import { isWithin } from '../grants/paths.js';
import { missingGrant, refuse } from '../grants/refusal.js';
import { judge, type Rule, type Verdict } from '../rules/rule.js';
import type { RuleSet } from '../rules/rule-set.js';
import { isParapet } from './packages.js';

/** What a rule on a class of operations gets as its first argument. */
export interface OperationInfo extends Need {
  /** The API that was called, such as `fs.readFile`. */
  api: string;
  /** Whether it only touches what every package may: its own files, for reading. */
  own: boolean;
}

/** One package's limits. A package that another confined one loads is held to the limits of both. */
export interface Limits {
  name: string;
  grants: Grants | undefined;
  rules: RuleSet | undefined;
}

/** Set while `parapet policy` watches a run: it takes the place of refusing. No need means "loaded". */
export type Recorder = (name: string, need?: Need) => void;

/** Decides on everything that the code of one compartment asks of the system. */
export class Gate {
  /** The folders of the packages that are loaded here. */
  readonly ownFolders: Set<string> = new Set();
  readonly #ruled: Limits[];

  constructor(
    readonly name: string,
    readonly limits: Limits[],
    readonly record: Recorder | undefined,
  ) {
    this.#ruled = limits.filter(({ rules }) => rules?.hasOperations);
  }

  isOwn({ kind, target, passing }: Need): boolean {
    if (!isFileKind(kind)) return false;
    // Libraries that start Workers check that the preload named in `NODE_OPTIONS` exists.
    if (target === devNull || (passing && isParapet(target))) return true;
    if (kind === 'fs:write' && !passing) return false;
    for (const folder of this.ownFolders) {
      if (isWithin(target, folder) || (passing && isWithin(folder, target))) return true;
    }
    return false;
  }

  /** Whether the grants cover `need`. Nothing is recorded or raised. */
  isGranted(need: Need): boolean {
    return this.limits.every(({ grants }) => grants?.allows(need) ?? true) || this.isOwn(need);
  }

  /** Rules that rewrite arguments go first, so that all other rules and the grants judge the real call. */
  decide(api: string, args: unknown[], needsOf: (args: unknown[]) => Need[]): [Verdict, Need[]] {
    const verdict: Verdict = { package: this.name, api, args };
    let needs = needsOf(args);
    if (this.#ruled.length > 0) {
      this.#applyRules(verdict, needs, (rule) => rule.rewrite !== undefined);
      if (verdict.args !== args) needs = needsOf(verdict.args);
      this.#applyRules(verdict, needs, (rule) => rule.rewrite === undefined && rule.phase !== 'after');
      if (verdict.skipped || verdict.result) return [verdict, needs];
    }
    for (const need of needs) verdict.error ??= this.#checkGrants(api, need);
    return [verdict, needs];
  }

  /** For an operation that has no result to stand in for: it either goes ahead or throws. */
  demand(api: string, need: Need): void {
    const [{ error, skipped, result }] = this.decide(api, [], () => [need]);
    const message = `a rule for package "${this.name}" skips ${api}, which cannot be left out.`;
    const failure = error ?? ((skipped || result) && refuse({ package: this.name, api, need, message }));
    if (failure) throw failure;
  }

  rulesFor(need: Need, wanted: (rule: Rule) => boolean): Rule[] {
    return this.#ruled.flatMap(({ rules }) => rules?.forOperation(need.kind).filter(wanted) ?? []);
  }

  describe(api: string, need: Need): OperationInfo {
    return { ...need, api, own: this.isOwn(need) };
  }

  #applyRules(verdict: Verdict, needs: Need[], wanted: (rule: Rule) => boolean): void {
    for (const need of needs) {
      const rules = this.rulesFor(need, wanted);
      if (rules.length > 0) judge(rules, this.describe(verdict.api, need), verdict, need);
    }
  }

  #checkGrants(api: string, need: Need): Error | undefined {
    if (this.isGranted(need)) return undefined;
    for (const { name, grants } of this.limits) {
      if (grants === undefined || grants.allows(need)) continue;
      const error = this.record ? this.record(name, need) : refuse(missingGrant(name, api, need));
      if (error) return error;
    }
    return undefined;
  }
}
