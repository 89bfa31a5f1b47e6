const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { describe, test } = require('node:test');
const { packages, ROOT, scratch, start } = require('../support/process.js');
const { compile, outcome } = require('./compile.js');
const { bindings } = require('./support.js');

const MODULES = packages('bindings');
const node = (cwd, ...args) => start(args, { cwd, killAfter: 180_000 }).exited;
const suite = async (cwd, files) => (await node(cwd, path.join(__dirname, 'run-suite.js'), ...files)).printed;

function edit(file, change) {
  fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8')));
}

async function scripts(cwd, files) {
  const results = [];
  for (const name of files) results.push({ name, passed: (await node(cwd, name)).code === 0 });
  return results;
}

const PACKAGES = {
  'unix-dgram': {
    sources: ['src/unix_dgram.cc'],
    binary: 'unix_dgram',
    bad: 'addon.close(Symbol())',
    run(cwd) {
      const files = fs.readdirSync(path.join(cwd, 'test')).map((name) => `test/${name}`);
      // The tests share one socket in /tmp, which moves into the scratch folder.
      for (const file of files) edit(path.join(cwd, file), (text) => text.replaceAll('/tmp/', './'));
      return scripts(cwd, files);
    },
  },
  posix: {
    sources: ['src/posix.cc'],
    binary: 'posix',
    bad: 'addon.setrlimit("core", { soft: Symbol() })',
    // The other tests change users or the root folder, or write to the system's log.
    run: (cwd) =>
      scripts(
        cwd,
        [
          'getegid',
          'geteuid',
          'getgrnam',
          'gethostname',
          'getppid',
          'getpwnam',
          'getrlimit',
          'setrlimit',
        ].map((name) => `test/unit/test-${name}.js`),
      ),
  },
  'bigint-buffer': {
    sources: ['src/bigint-buffer.c'],
    binary: 'bigint_buffer',
    bad: 'addon.toBigInt(1)',
    async run(cwd) {
      edit(path.join(cwd, 'src/index.spec.ts'), (text) => text.replace("import 'mocha';", ''));
      const options = ['--ignoreConfig', '--noCheck', '--module', 'commonjs', '--target', 'es2022'];
      await node(cwd, path.join(ROOT, 'node_modules/typescript/bin/tsc'), ...options, 'src/index.spec.ts');
      return suite(cwd, ['src/index.spec.js']);
    },
  },
  bcrypt: {
    sources: ['src/bcrypt_node.cc', 'src/bcrypt.cc', 'src/blowfish.cc'],
    flags: ['-O1', '-DNAPI_CPP_EXCEPTIONS'],
    binary: 'bcrypt_lib',
    bad: 'addon.gen_salt("b", 4, Buffer.alloc(16), {})',
    // Its one other file repeats these calls thousands of times.
    run: (cwd) =>
      suite(
        cwd,
        ['async', 'implementation', 'promise', 'sync'].map((name) => `test/${name}.test.js`),
      ),
  },
};

describe('real packages, rewritten', { concurrency: 2 }, () => {
  for (const [name, { sources, flags, binary, bad, run }] of Object.entries(PACKAGES).reverse()) {
    test(`${name} compiles, passes its own tests as before, and throws on a bad argument`, async () => {
      const cwd = path.join(scratch(), name);
      fs.cpSync(path.join(MODULES, name), cwd, {
        recursive: true,
        filter: (file) => !/prebuilds$|node_modules$/.test(file),
      });
      fs.symlinkSync(MODULES, path.join(cwd, 'node_modules'));
      const file = `build/Release/${binary}.node`;
      await compile(cwd, sources, file, flags);
      const before = await run(cwd);
      assert.ok(before.filter(({ passed }) => passed).length >= 4, JSON.stringify(before));
      assert.match(await outcome(cwd, file, bad), /^(?:abort|returns)$/);

      assert.ok((await bindings('fix', cwd, '--write')).rewritten.length > 0);
      assert.equal((await bindings('fix', cwd)).diff, '');
      await compile(cwd, sources, file, flags);
      assert.deepEqual(await run(cwd), before);
      assert.equal(await outcome(cwd, file, bad), 'TypeError');
    });
  }
});
