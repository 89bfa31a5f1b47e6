import { isAnyArrayBuffer, isExternal } from 'node:util/types';

/** What the prototype chain of an object says about it. */
export interface Kind {
  /** The names of its classes, nearest first. */
  names: string[];
  /** `data` holds other values and has no behaviour of its own; `opaque` must never be behind a proxy. */
  sort: 'data' | 'instance' | 'opaque';
}

/** Native classes whose methods work through a proxy once their receiver is unwrapped. */
const WRAPPABLE =
  /^(Object|Function|Array|(Weak)?(Map|Set)|WeakRef|Promise|\w*Error|(Async)?(Generator)?Function|(Async)?Iterator)$/;
const CONTAINERS = new Set(['Object', 'Array', 'Map', 'Set']);

/** Written in JavaScript, but Node reads their private state directly, and they hold no references. */
const VALUES = new Set(['URL', 'URLSearchParams', 'KeyObject', 'CryptoKey', 'X509Certificate', 'Blob']);

/** A rule for HTTP/1 holds for the compatibility classes of HTTP/2 as well. */
const ALIASES: Record<string, string[]> = {
  Http2ServerRequest: ['IncomingMessage'],
  Http2ServerResponse: ['ServerResponse'],
};

const DATA: Kind = { names: [], sort: 'data' };
const OPAQUE: Kind = { names: [], sort: 'opaque' };
const kinds: WeakMap<object, Kind> = new WeakMap();

/** Every proxy that a membrane has made. A class behind one looks native without being so. */
export const proxies: WeakSet<object> = new WeakSet();

function isNative(type: object): boolean {
  return !proxies.has(type) && Function.prototype.toString.call(type).endsWith('{ [native code] }');
}

function kindBelow(prototype: object | null): Kind {
  if (prototype === null) return DATA;
  let kind = kinds.get(prototype);
  if (kind === undefined) {
    const parent = kindBelow(Object.getPrototypeOf(prototype));
    const type: unknown = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
    const name = typeof type === 'function' ? String(type.name) : '';
    const native = typeof type === 'function' && isNative(type);
    // Node's native code aborts the process when it is handed a proxy in place of one of its own objects.
    const isOpaque = parent.sort === 'opaque' || VALUES.has(name) || (native && !WRAPPABLE.test(name));
    const names = [name, ...(Object.hasOwn(ALIASES, name) ? (ALIASES[name] ?? []) : []), ...parent.names];
    kind = {
      names: [...new Set(names)].filter(Boolean),
      sort: isOpaque ? 'opaque' : native && CONTAINERS.has(name) ? 'data' : 'instance',
    };
    kinds.set(prototype, kind);
  }
  return kind;
}

export function kindOf(value: object): Kind {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null && (isExternal(value) || isAnyArrayBuffer(value) || ArrayBuffer.isView(value)))
    return OPAQUE;
  // `fs.writev` hands such an array straight to native code.
  if (Array.isArray(value) && ArrayBuffer.isView(value[0]) && value.every(ArrayBuffer.isView)) return OPAQUE;
  return kindBelow(prototype);
}

let common: Set<unknown> | undefined;

function collectCommon(): Set<unknown> {
  const valuesOf = (holder: object): unknown[] =>
    Object.values(Object.getOwnPropertyDescriptors(holder)).map(({ value }) => value);
  const modules = ['events', 'stream', 'net', 'http', 'buffer', 'url'].map((id) => require(`node:${id}`));
  const types = [globalThis, ...modules]
    .flatMap(valuesOf)
    .filter((value) => typeof value === 'function' && /^[A-Z]/.test(value.name));
  const prototypes = types.map((type) => (type as { prototype?: object }).prototype);
  // These methods work on a proxy as they are. Unwrapped, `call` would go round the rules of its function.
  const generic = [Object, Array, Function]
    .flatMap((type) => valuesOf(type.prototype))
    .filter((value) => value !== Function.prototype.toString);
  return new Set([...types, ...prototypes, ...generic]);
}

/** Whether both sides have `value` anyway: a class of the language or of Node, or its prototype. */
export function isCommon(value: unknown): boolean {
  common ??= collectCommon();
  return common.has(value);
}
