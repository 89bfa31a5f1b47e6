import { callUnder, selfRuled } from '../rules/call.js';
import type { AnyFunction } from '../rules/outcome.js';
import { judge, judgeValue, type Rule } from '../rules/rule.js';
import { convert, forwarding } from './descriptors.js';
import type { Pin } from './http.js';
import { kindOf, proxies } from './kinds.js';
import type { Passage } from './membrane.js';
import { createShadow } from './shadow.js';

type Key = string | symbol;

/** The traps of one proxy. Receivers are unwrapped, so private fields and built-in methods work. */
export class Handler implements ProxyHandler<object> {
  readonly proxy: object;
  /** The selectors that name the real object. */
  readonly paths: Set<string> = new Set();
  pins: Map<string, Pin> | undefined;
  /** Whether the shadow holds properties, to which the traps then have to keep. */
  #isMirrored = false;
  /** Functions that the reader put in a member's place. They call the original, which has the rules. */
  #patches: WeakSet<object> | undefined;

  constructor(
    readonly passage: Passage,
    readonly real: object,
  ) {
    this.proxy = new Proxy(createShadow(real), this);
    proxies.add(this.proxy);
  }

  get(shadow: object, key: Key, receiver: unknown): unknown {
    const { membrane, back } = this.passage;
    const fixed = this.#isMirrored ? Reflect.getOwnPropertyDescriptor(shadow, key) : undefined;
    if (fixed?.writable === false && !fixed.configurable) return this.#reach(() => fixed.value);
    if (key === Symbol.hasInstance && !membrane.isFull) return Reflect.get(this.real, key);
    return this.#present(
      key,
      this.#reach(() =>
        Reflect.get(this.real, key, receiver === this.proxy ? this.real : back.cross(receiver)),
      ),
    );
  }

  set(_: object, key: Key, value: unknown, receiver: unknown): boolean {
    const { back } = this.passage;
    if (receiver !== this.proxy && !this.passage.membrane.isFull && !this.#hasSetter(key)) {
      return Reflect.set({}, key, value, receiver);
    }
    const allowed = this.#judgeWrite(key, value);
    if (typeof value === 'function' && !proxies.has(value) && this.paths.size > 0) {
      this.#patches = (this.#patches ?? new WeakSet()).add(back.cross(value) as object);
    }
    const target = receiver === this.proxy ? this.real : back.cross(receiver);
    return (
      allowed === undefined ||
      this.#reach(() => Reflect.set(this.real, key, back.cross(allowed.value), target))
    );
  }

  apply(_: object, receiver: unknown, args: unknown[]): unknown {
    const self = this.passage.back.cross(receiver);
    return this.#call(self, args, (final) => Reflect.apply(this.real as AnyFunction, self, final));
  }

  construct(_: object, args: unknown[], newTarget: object): object {
    const { back, membrane } = this.passage;
    const isSubclass = newTarget !== this.proxy && !membrane.isFull;
    const target = (isSubclass ? newTarget : back.cross(newTarget)) as AnyFunction;
    const made = this.#call(this.real, args, (final) =>
      Reflect.construct(this.real as AnyFunction, final, target),
    );
    // The subclass goes on to add its private fields, and its methods will look for them on the real object.
    return (isSubclass ? back.cross(made) : made) as object;
  }

  has(shadow: object, key: Key): boolean {
    return this.#reach(() => Reflect.has(this.real, key)) || !Reflect.deleteProperty(shadow, key);
  }

  deleteProperty(shadow: object, key: Key): boolean {
    if (this.#judgeWrite(key, undefined) === undefined) return true;
    return this.#reach(() => Reflect.deleteProperty(this.real, key)) && Reflect.deleteProperty(shadow, key);
  }

  ownKeys(shadow: object): Key[] {
    const keys = this.#reach(() => Reflect.ownKeys(this.real));
    for (const key of this.#isMirrored ? Reflect.ownKeys(shadow) : [])
      if (!keys.includes(key)) Reflect.deleteProperty(shadow, key);
    return keys;
  }

  getOwnPropertyDescriptor(shadow: object, key: Key): PropertyDescriptor | undefined {
    const found = this.#reach(() => Reflect.getOwnPropertyDescriptor(this.real, key));
    if (found === undefined) return void Reflect.deleteProperty(shadow, key);
    const isRuled = typeof found.value !== 'function' && this.#rulesFor(key).length > 0;
    // A ruled value is shown as a getter, so that describing it gives nothing away.
    const descriptor: PropertyDescriptor =
      isRuled || (found.get && this.#selectors(key).length > 0)
        ? forwarding(this.proxy, key, found)
        : convert(found, (value, field) =>
            field === 'value' ? this.#present(key, value) : this.passage.cross(value),
          );
    if (found.configurable && Object.isExtensible(shadow)) return descriptor;
    this.#isMirrored = true;
    Reflect.defineProperty(shadow, key, descriptor);
    return Reflect.getOwnPropertyDescriptor(shadow, key);
  }

  defineProperty(shadow: object, key: Key, descriptor: PropertyDescriptor): boolean {
    const allowed =
      'value' in descriptor || descriptor.get
        ? this.#judgeWrite(key, descriptor.value)
        : { value: undefined };
    if (allowed === undefined) return descriptor.configurable !== false;
    const final = convert('value' in descriptor ? { ...descriptor, ...allowed } : descriptor, (value) =>
      this.passage.back.cross(value),
    );
    if (!this.#reach(() => Reflect.defineProperty(this.real, key, final))) return false;
    if (descriptor.configurable === false && ('value' in descriptor || descriptor.get))
      Reflect.defineProperty(shadow, key, descriptor);
    this.getOwnPropertyDescriptor(shadow, key);
    return true;
  }

  getPrototypeOf(): object | null {
    const prototype = this.#reach(() => Reflect.getPrototypeOf(this.real));
    return this.passage.membrane.isFull ? (this.passage.cross(prototype) as object | null) : prototype;
  }

  setPrototypeOf(_: object, prototype: object | null): boolean {
    const { back, membrane } = this.passage;
    return this.#reach(() =>
      Reflect.setPrototypeOf(this.real, membrane.isFull ? (back.cross(prototype) as object) : prototype),
    );
  }

  isExtensible(shadow: object): boolean {
    if (this.#reach(() => Reflect.isExtensible(this.real))) return true;
    if (!Object.isExtensible(shadow)) return false;
    this.#isMirrored = true;
    for (const key of this.ownKeys(shadow))
      Reflect.defineProperty(shadow, key, this.getOwnPropertyDescriptor(shadow, key) ?? {});
    Object.preventExtensions(Object.setPrototypeOf(shadow, this.getPrototypeOf()));
    return false;
  }

  preventExtensions(shadow: object): boolean {
    return this.#reach(() => Reflect.preventExtensions(this.real)) && !this.isExtensible(shadow);
  }

  /** Runs an operation on the real object. What it throws crosses like any other value. */
  #reach<T>(operation: () => T): T {
    this.passage.membrane.assertOpen();
    try {
      return operation();
    } catch (error) {
      this.passage.membrane.assertOpen();
      throw this.passage.cross(error);
    }
  }

  #call(receiver: unknown, args: unknown[], invoke: (args: unknown[]) => unknown): unknown {
    const { passage } = this;
    const run = (final: unknown[]): unknown => {
      const crossed = final.map((arg) => passage.back.cross(arg));
      return passage.cross(this.#reach(() => invoke(crossed)));
    };
    passage.membrane.assertOpen();
    const { rules } = passage.membrane;
    const found = rules.select(this.paths);
    return found.length === 0 ? run(args) : callUnder(rules.name, found, this.real, receiver, args, run);
  }

  #hasSetter(key: Key): boolean {
    for (let holder: object | null = this.real; holder !== null; holder = Reflect.getPrototypeOf(holder)) {
      const descriptor = Reflect.getOwnPropertyDescriptor(holder, key);
      if (descriptor !== undefined) return descriptor.set !== undefined;
    }
    return false;
  }

  #selectors(key: Key): string[] {
    const { rules } = this.passage.membrane;
    // What an ES module exports by default goes by the module's own name too.
    const whole =
      key === 'default' || key === 'module.exports'
        ? [...this.paths].filter(
            (path) => !path.includes('.') || path === rules.name || rules.dependencies.has(path),
          )
        : [];
    if (typeof key === 'symbol' || !rules.keys.has(key)) return whole;
    const types = typeof this.real === 'function' ? [this.real.name] : kindOf(this.real).names;
    // The rules on `writeHead` sit on the response itself.
    if (key === 'writeHead' && types.includes('ServerResponse')) return [];
    const owners = [...this.paths, ...types.filter((type) => rules.types.has(type))];
    return [...whole, ...owners.map((owner) => `${owner}.${key}`).filter((path) => rules.reaches(path))];
  }

  #rulesFor(key: Key): Rule[] {
    return this.passage.membrane.rules.select(this.#selectors(key));
  }

  /** What the reader gets for the value of `key`. */
  #present(key: Key, value: unknown): unknown {
    const { passage } = this;
    const { rules, isFull } = passage.membrane;
    if (!isFull && (key === 'prototype' || key === '__proto__')) return value;
    const selectors = this.#selectors(key);
    if (selectors.length === 0) return passage.cross(value);
    const found = rules.select(selectors);
    if (found.length === 0) return passage.cross(value, selectors);
    if (typeof value === 'function')
      return selfRuled.has(value) || this.#patches?.has(value)
        ? passage.cross(value)
        : passage.crossMethod(value, selectors);
    const pin = this.pins?.get(key as string);
    if (pin !== undefined && pin.original === value) return pin.read();
    const verdict = { package: rules.name, api: found[0]?.selector ?? '', args: [value] };
    return passage.cross(judgeValue(found, this.real, verdict), selectors);
  }

  /** The value to assign, or nothing if a rule skips the assignment. */
  #judgeWrite(key: Key, value: unknown): { value: unknown } | undefined {
    const found = this.#rulesFor(key).filter((rule) => rule.phase === 'before');
    if (found.length === 0 || typeof Reflect.get(this.real, key) === 'function') return { value };
    const { name } = this.passage.membrane.rules;
    const { error, skipped, args } = judge(found, this.real, {
      package: name,
      api: found[0]?.selector ?? '',
      args: [value],
    });
    if (error !== undefined) throw error;
    return skipped ? undefined : { value: args[0] };
  }
}
