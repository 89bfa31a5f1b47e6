const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { packages, start } = require('../support/process.js');

const HEADERS = [
  path.resolve(fs.realpathSync(process.execPath), '../../include/node'),
  path.join(packages('bindings'), 'nan'),
  path.join(packages('bindings'), 'node-addon-api'),
];

/** Builds an addon for this Node. Parapet's headers are not on the include path. */
async function compile(cwd, sources, output, flags = []) {
  const isC = sources[0].endsWith('.c');
  fs.mkdirSync(path.dirname(path.join(cwd, output)), { recursive: true });
  const common = [
    '-shared',
    '-fPIC',
    '-O0',
    '-DNODE_GYP_MODULE_NAME=addon',
    ...HEADERS.map((folder) => `-I${folder}`),
  ];
  const args = [...common, ...(isC ? [] : ['-std=c++20']), ...flags, ...sources, '-o', output];
  const { code, stderr } = await start(args, { command: isC ? 'cc' : 'c++', cwd, killAfter: 180_000 }).exited;
  assert.equal(code, 0, stderr);
}

/** What `call` does to a process in which `addon` is loaded: "abort", "returns" or the name of its error. */
async function outcome(cwd, file, call) {
  const script = `const addon = require('./${file}'); try { ${call}; console.log('returns') } catch (e) { console.log(e.name) }`;
  const { signal, stdout } = await start(['-e', script], { cwd }).exited;
  return signal ? 'abort' : stdout.trim();
}

module.exports = { compile, outcome };
