import type { Compartment } from '../compartments/compartment.js';
import { gated, type Maker, type Members } from './guard.js';
import { HARMLESS } from './harmless.js';
import { defineForwarded, defineLazy, overlay } from './overlay.js';

export type Guards = Record<string, Record<string, Maker>>;

/** The file that has the guards of each module, so that only those in use are loaded. */
const GUARD_FILES: Record<string, string> = {
  './fs.js': 'fs fs/promises',
  './net.js': 'net tls _tls_wrap dgram dns dns/promises tty',
  './http.js': 'http https http2 _http_agent _http_client _http_server',
  './child-process.js': 'child_process cluster',
  './process.js': 'process',
  './module.js': 'module',
  './sqlite.js': 'sqlite',
  './powerful.js': `crypto ffi inspector inspector/promises os repl test trace_events v8 vm wasi
    worker_threads zlib`,
};

/** These keep their state in their own properties, so a copy would go stale. */
const STATEFUL = new Set(['process', 'cluster']);

function guardsOf(id: string): Record<string, Maker> {
  const file = Object.keys(GUARD_FILES).find((name) => GUARD_FILES[name]?.split(/\s+/).includes(id));
  return file === undefined ? {} : ((require(file) as { guards: Guards }).guards[id] ?? {});
}

/** The exports of a core module that can do something, and that are neither guarded nor known as harmless. */
export function unclassified(id: string): string[] {
  const real: Members = require(`node:${id}`);
  const known = new Set(['prototype', ...(HARMLESS[id]?.split(/\s+/) ?? []), ...Object.keys(guardsOf(id))]);
  return Object.getOwnPropertyNames(real).filter((key) => {
    if (known.has(key)) return false;
    const { get, value } = Object.getOwnPropertyDescriptor(real, key) ?? {};
    // Applications and libraries keep data of their own on `process`.
    return id === 'process' ? typeof value === 'function' : get !== undefined || Object(value) === value;
  });
}

function baseOf(compartment: Compartment, id: string, real: object): object {
  if (id === 'module') return compartment.commonjs.Module;
  if (typeof real === 'function') return real.bind(undefined);
  const copy = {};
  for (const key of STATEFUL.has(id) ? [] : Reflect.ownKeys(real)) {
    const enumerable = Object.prototype.propertyIsEnumerable.call(real, key);
    // A symbol is some library's mark that it has patched the module, and it has not patched this view.
    if (typeof key === 'string') defineForwarded(copy, key, () => Reflect.get(real, key), enumerable);
  }
  return copy;
}

/** A core module as one compartment sees it. A module with nothing to guard is the real one. */
export function createView(compartment: Compartment, id: string): unknown {
  const real: Members = require(`node:${id}`);
  const makers = { ...guardsOf(id) };
  for (const key of unclassified(id)) makers[key] = gated('core');
  // `process.mainModule` only appears once the preloads have run.
  const keys = Object.keys(makers).filter((key) => key in real || key === 'mainModule');
  if (keys.length === 0) return real;
  const base = baseOf(compartment, id, real);
  const prefix = id.replace('/', '.');
  for (const key of keys) {
    const make = (): unknown => makers[key]?.({ compartment, real, key, api: `${prefix}.${key}` });
    defineLazy(base, key, make, Object.prototype.propertyIsEnumerable.call(real, key));
  }
  return STATEFUL.has(id) || (typeof real === 'function' && id !== 'module') ? overlay(real, base) : base;
}
