/** The core modules whose classes a rule can name without the module, in the order they are tried. */
const MODULES = [
  'http',
  'net',
  'stream',
  'events',
  'fs',
  'child_process',
  'crypto',
  'tls',
  'https',
  'http2',
  'url',
  'zlib',
  'dgram',
];

/** Classes whose instances come from modules that do not export them. */
const ALSO_FROM: Record<string, string[]> = {
  IncomingMessage: ['https', 'http2'],
  ServerResponse: ['https', 'http2'],
  ClientRequest: ['https'],
};

/** The core class called `name`, and the modules that hand out its instances. */
export function coreClass(name: string): { value: object; modules: string[] } | undefined {
  const id = MODULES.find((module) => typeof require(`node:${module}`)[name] === 'function');
  if (id !== undefined)
    return { value: require(`node:${id}`)[name], modules: [id, ...(ALSO_FROM[name] ?? [])] };
  const value: unknown = Reflect.get(globalThis, name);
  return typeof value === 'function' ? { value, modules: [] } : undefined;
}

/** Whether instances of a core class have `key`. Fields only show on an instance, or in a constructor's text. */
export function hasMember(type: object, key: string): boolean {
  if (key in type || key in Object(Reflect.get(type, 'prototype'))) return true;
  for (let parent = type; typeof parent === 'function'; parent = Object.getPrototypeOf(parent)) {
    if (
      String(parent)
        .split(/\bthis\./)
        .slice(1)
        .some((rest) => /^[\w$]+/.exec(rest)?.[0] === key)
    )
      return true;
  }
  return false;
}
