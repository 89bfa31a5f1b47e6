// Guards are compiled on first use, but read at start. By then the application may have mocked `fs` or given
// up its rights, or a deployment may have removed the files, and `require` would fail inside a healthy call.
import { readdirSync, readFileSync } from 'node:fs';
import { Module } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { compileFunction } from 'node:vm';

type Require = (id: string) => unknown;

const PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];

const sources = new Map<string, string>();
/** Apart from `require.cache`, which the application may clear. */
const modules: NodeJS.Dict<Module> = {};

function load(file: string): unknown {
  modules[file] ??= require.cache[file];
  const known = modules[file];
  if (known !== undefined) return known.exports;
  const source = sources.get(file);
  if (source === undefined) return require(file);
  const module = Object.assign(new Module(file), { filename: file });
  const folder = dirname(file);
  const run = compileFunction(source, PARAMETERS, { filename: file });
  run(module.exports, requireFrom(folder), module, file, folder);
  module.loaded = true;
  modules[file] = require.cache[file] = module;
  return module.exports;
}

function requireFrom(folder: string): Require {
  return (id) => (id.startsWith('.') ? load(join(folder, id)) : require(id));
}

/** Node's own recursive listing makes a `stat` of every entry. */
function read(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const file = folder + sep + entry.name;
    if (entry.isDirectory()) read(file);
    else if (file.endsWith('.js') && !(file in modules) && !sources.has(file))
      sources.set(file, readFileSync(file, 'utf8'));
  }
}

/**
 * Reads the modules in and below `folder` that are not loaded yet, and returns a `require` for that folder
 * which needs no file system. They get such a `require` too, and must not import each other in a cycle.
 */
export function keepSources(folder: string): Require {
  Object.assign(modules, require.cache);
  read(folder);
  return requireFrom(folder);
}
