// Compiles addons for the tests, and keeps the binaries for as long as their inputs stay the same.
const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { ROOT, packages, start } = require('../support/process.js');

const INCLUDE = path.join(ROOT, 'include');
const CACHE = path.join(ROOT, '.cache/addon-api');
const PREFIX = path.resolve(fs.realpathSync(process.execPath), '../..');
const FLAGS = [
  ...'-std=c++20 -fno-rtti -Wall -Wextra -Werror'.split(' '),
  ...[
    '-I',
    INCLUDE,
    '-isystem',
    path.join(PREFIX, 'include/node'),
    '-idirafter',
    path.join(PREFIX, 'include'),
  ],
  ...['nan', 'node-addon-api'].flatMap((name) => ['-isystem', path.join(packages('addon-api'), name)]),
];

async function succeed(command, args, options) {
  const run = await start(args, { command, killAfter: 300_000, ...options }).exited;
  assert.equal(run.code, 0, `${command} ${args.join(' ')}\n${run.stdout}\n${run.stderr}`);
  return run;
}

/** Gives the binary for `file`. One built for Node-API serves every Node, which tests that it does. */
async function build(file, flags = []) {
  const source = path.join(ROOT, file);
  const text = fs.readFileSync(source, 'utf8');
  const hash = createHash('sha256').update(text).update(flags.join());
  for (const name of fs.readdirSync(INCLUDE, { recursive: true }).sort()) {
    if (name.endsWith('.h')) hash.update(fs.readFileSync(path.join(INCLUDE, name)));
  }
  if (text.includes('safe_v8.h')) hash.update(process.versions.modules);
  const binary = path.join(CACHE, `${path.basename(file, '.cc')}-${hash.digest('hex').slice(0, 12)}.node`);
  if (fs.existsSync(binary)) return binary;
  fs.mkdirSync(CACHE, { recursive: true });
  const draft = `${binary}.${process.pid}`;
  await succeed('g++', [...FLAGS, ...flags, '-shared', '-fPIC', source, '-o', draft]);
  fs.renameSync(draft, binary);
  return binary;
}

/** Runs the node-gyp that ships inside npm, with this Node's headers so that it downloads nothing. */
function nodeGyp(cwd, ...args) {
  const env = { npm_config_nodedir: PREFIX, CPPFLAGS: `-idirafter ${path.join(PREFIX, 'include')}` };
  // Nothing here is timed, and compiling without optimization takes half as long.
  Object.assign(env, { CFLAGS: '-O0', CXXFLAGS: '-O0' });
  return succeed('npm', ['exec', '--offline', '--call', ['node-gyp', ...args].join(' ')], { cwd, env });
}

module.exports = { FLAGS, build, nodeGyp, succeed };
