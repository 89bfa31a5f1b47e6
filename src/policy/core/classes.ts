import type { Gate } from '../compartments/gate.js';
import type { AnyFunction } from '../rules/outcome.js';
import { guard, type Maker, type Operation, perform } from './guard.js';

export type Methods = Record<string, Operation>;

export function defineHidden(object: object, key: PropertyKey, value: unknown): void {
  Object.defineProperty(object, key, { value, writable: true, configurable: true });
}

/** Puts guards on `object` in front of the methods that it inherits. */
export function guardMethods<T extends object>(gate: Gate, api: string, object: T, methods: Methods): T {
  const inherited = Object.getPrototypeOf(object);
  for (const [key, operation] of Object.entries(methods)) {
    if (key in inherited) defineHidden(object, key, guard(gate, `${api}.${key}`, inherited, key, operation));
  }
  return object;
}

/**
 * A subclass that passes for `Real`: `instanceof` accepts the real class's instances, and the old
 * style of inheritance, `Real.call(this)`, works wherever it works on `Real`.
 */
export function subclass(
  Real: AnyFunction,
  create: (args: unknown[], run: (args: unknown[]) => unknown) => unknown,
): AnyFunction {
  function View(this: unknown, ...args: unknown[]): unknown {
    const target = new.target ?? (this instanceof Real ? undefined : View);
    return create(args, (final) =>
      target ? Reflect.construct(Real, final, target) : Reflect.apply(Real, this, final),
    );
  }
  View.prototype = Object.create(Real.prototype);
  defineHidden(View.prototype, 'constructor', View);
  Object.setPrototypeOf(View, Real);
  for (const key of ['name', 'length'] as const) Object.defineProperty(View, key, { value: Real[key] });
  defineHidden(View, Symbol.hasInstance, function hasInstance(this: unknown, value: unknown): boolean {
    return this === View ? value instanceof Real : Function.prototype[Symbol.hasInstance].call(this, value);
  });
  return View;
}

/** Guards the constructor of a class, some of its methods, or both. */
export function guardingClass(construction: Operation | undefined, methods: Methods = {}): Maker {
  return ({ compartment: { gate }, real, key, api }) => {
    const View = subclass(real[key] as AnyFunction, (args, run) =>
      construction ? perform(construction, { gate, api, args, receiver: undefined, run }) : run(args),
    );
    guardMethods(gate, api, View.prototype, methods);
    return View;
  };
}

/** For a function that returns an object whose methods need guards. */
export function producing(methods: Methods): Operation {
  return {
    needs: () => [],
    proceed: ({ gate, api, run, args }) => guardMethods(gate, api, run(args) as object, methods),
  };
}
