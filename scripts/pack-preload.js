// Puts the modules that every start-up loads into dist/register.js, since finding and reading sixty
// files would double the preload's cost. Each still enters require.cache under its own name, so the API
// and the parts that load later share it. That is why no ordinary bundler will do.
const fs = require('node:fs');
const path = require('node:path');

const ROOTS = [
  'register.js',
  'timeouts/loop/install.js',
  'timeouts/loop/handlers.js',
  'timeouts/pool/install.js',
  'timeouts/work/install.js',
  'timeouts/addon-tasks.js',
  'http/install.js',
  'http/long-responses.js',
  'http/servers.js',
];

/** What tsc makes of an `import`. A lazy `require` is indented, and stays a file of its own. */
const STATIC_IMPORT = /^(?:const \w+ = (?:\w+\()?)?require\("(\.[^"]+)"\)/gm;

/** The source of this function becomes the end of dist/register.js. */
function runPacked(factories) {
  const Module = require('node:module');
  const { dirname, posix, sep } = require('node:path');
  const run = (name, target) => {
    const viaNode = () => Module.createRequire(target.filename);
    const local = (specifier) => {
      if (specifier.startsWith('node:')) return require(specifier);
      const packed = specifier.startsWith('.') && posix.join(posix.dirname(name), specifier);
      return factories.has(packed) ? load(packed) : viaNode()(specifier);
    };
    local.resolve = (specifier) => viaNode().resolve(specifier);
    factories.get(name)(target.exports, local, target, target.filename, dirname(target.filename));
  };
  const load = (name) => {
    const filename = `${__dirname}${sep}${name.replaceAll('/', sep)}`;
    if (require.cache[filename] !== undefined) return require.cache[filename].exports;
    const target = Object.assign(new Module(filename), { filename, paths: module.paths });
    require.cache[filename] = target;
    run(name, target);
    target.loaded = true;
    return target.exports;
  };
  run('register.js', module);
}

function packPreload(dist) {
  const names = new Set(ROOTS);
  const entries = [];
  for (const name of names) {
    const source = fs.readFileSync(path.join(dist, name), 'utf8');
    for (const [, specifier] of source.matchAll(STATIC_IMPORT))
      names.add(path.posix.join(path.posix.dirname(name), specifier));
    // The parentheses make V8 compile the function at once, instead of parsing it twice.
    entries.push(`['${name}', (function (exports, require, module, __filename, __dirname) {\n${source}})]`);
  }
  fs.writeFileSync(
    path.join(dist, 'register.js'),
    `(${runPacked})(new Map([\n${entries.join(',\n')}\n]));\n`,
  );
}

module.exports = { packPreload };
