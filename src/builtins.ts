import { syncBuiltinESMExports } from 'node:module';
import { shared } from './shared.js';

/** Node appends "NativeModule <id>" here once a core module has loaded, and before anyone receives it. */
const loadList: unknown = (process as { moduleLoadList?: unknown }).moduleLoadList;

type Waiting = Map<string, Array<() => void>>;

/** An append looks its new index up in the prototype chain, so a proxy there sees every one. */
function watchLoads(list: string[]): Waiting {
  const waiting: Waiting = new Map();
  const observer = new Proxy(Object.create(Array.prototype), {
    set(target: object, key: string | symbol, entry: string, receiver: object): boolean {
      const stored = Reflect.set(target, key, entry, receiver);
      const callbacks = waiting.get(entry) ?? [];
      waiting.delete(entry);
      for (const callback of callbacks) callback();
      return stored;
    },
  });
  Object.setPrototypeOf(list, observer);
  return waiting;
}

/**
 * Calls `patch` with a core module as soon as it is loaded, by `require`, `import` or Node itself, so
 * that guarding a module costs nothing in an application that never uses it. `trigger` names
 * another module, perhaps an internal one, to wait for instead.
 */
export function whenLoaded<T>(id: string, patch: (module: T) => void, trigger: string = id): void {
  const entry = `NativeModule ${trigger}`;
  const run = (): void => patch(require(`node:${id}`) as T);
  if (Array.isArray(loadList) && !loadList.includes(entry)) {
    const waiting = shared('builtin-loads', () => watchLoads(loadList));
    waiting.set(entry, [...(waiting.get(entry) ?? []), run]);
    return;
  }
  run();
  syncBuiltinESMExports();
}

/** Makes `wrapper` pass for `original`: name, length, `promisify` symbols and other own properties. */
export function disguise<T extends object>(wrapper: T, original: object): T {
  for (const key of Reflect.ownKeys(original)) {
    if (key === 'prototype' || key === 'arguments' || key === 'caller') continue;
    Reflect.defineProperty(wrapper, key, Reflect.getOwnPropertyDescriptor(original, key) ?? {});
  }
  return wrapper;
}
