import type { Compartment } from '../compartments/compartment.js';
import { isCommon } from '../membrane/kinds.js';
import { Membrane } from '../membrane/membrane.js';
import { ruledMethod, selfRuled } from './call.js';
import { checkClaim, checkTypeClaim } from './claims.js';
import type { RuleSet } from './rule-set.js';

/** Applies one library's rules on members: above it to its exports, below it to what it loads. */
export class Boundary {
  readonly #upper: Membrane;
  /** The same membrane unless the upper one is full, so that an object is never judged twice on its way through. */
  readonly #lower: Membrane;

  constructor(readonly rules: RuleSet) {
    const isFull = rules.states.some((state) => state.isFull);
    this.#upper = new Membrane(rules, isFull);
    this.#lower = isFull ? new Membrane(rules, false) : this.#upper;
    for (const claim of rules.claims) {
      if (claim.root !== rules.name && rules.coreModules.has(claim.root))
        checkClaim(claim, require(`node:${claim.root}`), rules);
    }
  }

  library(exports: unknown, isMain: boolean, compartment: Compartment): unknown {
    const { rules } = this;
    if (isMain) {
      this.#check(rules.name, exports, compartment);
      for (const claim of rules.typeClaims) checkTypeClaim(claim, rules, compartment);
    }
    this.#patchClasses(exports, compartment);
    return this.#upper.outward.cross(exports, [rules.name]);
  }

  core(id: string, view: unknown): unknown {
    const isRuled = this.rules.coreModules.has(id.replace(/\/.*/, ''));
    return isRuled ? this.#lower.inward.cross(view, [id.replace('/', '.')]) : view;
  }

  dependency(name: string, exports: unknown, isMain: boolean, compartment: Compartment): unknown {
    if (!this.rules.dependencies.has(name)) return exports;
    if (isMain) this.#check(name, exports, compartment);
    this.#patchClasses(exports, compartment);
    return this.#lower.inward.cross(exports, [name]);
  }

  #check(root: string, exports: unknown, compartment: Compartment): void {
    for (const claim of this.rules.claims)
      if (claim.root === root) checkClaim(claim, exports, this.rules, compartment);
  }

  /** A compartment's classes are private copies, so their methods can take the rules for calls from inside too. */
  #patchClasses(exports: unknown, { commonjs }: Compartment): void {
    const { rules } = this;
    if (rules.types.size === 0) return;
    const modules = [exports, ...Object.values(commonjs.cache).map((module) => module?.exports)].map(Object);
    const values = modules.flatMap((module) => [
      module,
      ...Object.values(Object.getOwnPropertyDescriptors(module)).map(({ value }) => value),
    ]);
    for (const type of values) {
      if (typeof type !== 'function' || !rules.types.has(type.name) || isCommon(type)) continue;
      for (const key of rules.types.get(type.name) ?? []) {
        const { value } = Object.getOwnPropertyDescriptor(Object(type.prototype), key) ?? {};
        if (typeof value !== 'function' || selfRuled.has(value)) continue;
        Reflect.defineProperty(type.prototype, key, {
          value: ruledMethod(rules.name, rules.select([`${type.name}.${key}`]), value),
        });
      }
    }
  }
}
