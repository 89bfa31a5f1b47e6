import { confineImports, hasInlineHooks } from './compartments/esm.js';
import { type LoadedModule, Module } from './compartments/node-module.js';
import { listedOwner } from './compartments/packages.js';
import { type Registry, registry } from './compartments/registry.js';

/** Every way into the application's cache ends here. A listed file leaves only its exports there. */
function confineRequires(packages: Registry): void {
  const { listed } = packages.layout;
  const { load } = Module.prototype;
  Module.prototype.load = function loadOrEnter(this: LoadedModule, filename: string): void {
    const owner = listedOwner(filename, listed);
    if (owner === undefined) {
      load.call(this, filename);
      return;
    }
    this.filename = filename;
    this.exports = packages.get(owner).enter(filename, parentOf(this));
    this.loaded = true;
  };
  for (const file of Object.keys(Module._cache)) if (listedOwner(file, listed)) delete Module._cache[file];
}

/** Libraries take a module without a parent for the entry script. */
function parentOf(module: LoadedModule): LoadedModule | undefined {
  return module.id === '.' ? undefined : (module.parent ?? new Module(''));
}

/** Confines the listed packages wherever this thread loads them. */
export function install(): void {
  const packages = registry();
  confineRequires(packages);
  packages.prepare();
  if (hasInlineHooks()) confineImports(packages);
  else
    (
      require('./compartments/on-demand.js') as typeof import('./compartments/on-demand.js')
    ).confineImportsOnDemand(packages);
}
