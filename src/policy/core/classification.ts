import type { Maker, Members } from './guard.js';
import { HARMLESS } from './harmless.js';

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

export function guardsOf(id: string): Record<string, Maker> {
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
