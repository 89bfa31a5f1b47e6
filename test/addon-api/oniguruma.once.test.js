const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { before, test } = require('node:test');
const { ROOT, packages, runScript, scratch, start } = require('../support/process.js');
const { nodeGyp } = require('./build.js');

const root = scratch();
const folder = path.join(root, 'examples/oniguruma');
const binary = path.join(folder, 'build/Release/regex.node');

before(async () => {
  const filter = (file) => !['build', 'node_modules'].includes(path.basename(file));
  fs.cpSync(path.join(ROOT, 'examples/oniguruma'), folder, { recursive: true, filter });
  fs.symlinkSync(path.join(ROOT, 'include'), path.join(root, 'include'));
  fs.symlinkSync(packages('addon-api'), path.join(folder, 'node_modules'));
  await nodeGyp(folder, 'rebuild');
});

test('ordinary searches give their groups, and bad input throws', async () => {
  const { Regex } = require(binary);
  assert.deepEqual(await new Regex('(é+)(x)?(?=!)').search('caféé!'), ['éé', 'éé', undefined]);
  assert.equal(await new Regex('z').search(''), undefined);
  assert.throws(() => new Regex('('), /parenthesis/);
  assert.throws(() => new Regex('('.repeat(5000)), RangeError);
  assert.throws(() => new Regex('a').search(5), TypeError);
});

test('without Parapet, the demo times out and finds the pool free', async () => {
  const { code, stdout, stderr } = await start(['demo.js'], { cwd: folder }).exited;
  assert.equal(code, 0, stderr);
  assert.match(
    stdout,
    /^(TimeoutError: Regex.search ran past its limit of 200 ms\n){4}The pool read.*still usable/s,
  );
});

test('under Parapet, each kind of blow-up ends in a TimeoutError and gives its thread back', async () => {
  // The process can end by itself only if every match has really returned.
  const run = await runScript(
    `const { Regex } = require(process.argv[2]);
     const { TimeoutError } = require('parapet');
     const patterns = ['^(a+)+$', '^(a|aa)+$', '.*.*.*.*.*.*.*.*.*.*\\\\d', 'a?'.repeat(60) + 'a{60}\\\\d'];
     const searches = [...patterns, ...patterns].map((pattern) => new Regex(pattern).search('a'.repeat(100) + '!'));
     Promise.allSettled(searches).then((all) => console.log(all.filter((one) => one.reason instanceof TimeoutError).length));`,
    { args: [binary], config: { taskTimeout: '100ms' }, killAfter: 30_000 },
  );
  assert.deepEqual([run.code, run.stdout], [0, '8\n'], run.stderr);
  assert.equal(run.incidents[0].message, 'Regex.search ran past its limit of 100 ms');
});
