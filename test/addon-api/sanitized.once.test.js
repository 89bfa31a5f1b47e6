// Whatever JavaScript passes, the example addons return or throw: they never abort or touch bad memory.
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { start } = require('../support/process.js');
const { build, succeed } = require('./build.js');

const SANITIZE = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all'];
const RUNS = '400';

async function sanitized(args) {
  const runtime = (await succeed('g++', ['-print-file-name=libasan.so'])).stdout.trim();
  // Node itself leaves memory to the exit.
  return start(args, { env: { LD_PRELOAD: runtime, ASAN_OPTIONS: 'detect_leaks=0' }, killAfter: 120_000 })
    .exited;
}

for (const form of ['napi', 'v8']) {
  test(`the ${form} example survives awkward values`, async () => {
    const binary = await build(`examples/safe-addon/${form}.cc`, ['-fno-exceptions', ...SANITIZE]);
    const run = await sanitized([
      '--stack-size=200',
      path.join(__dirname, 'fixtures/awkward-values.js'),
      binary,
      RUNS,
    ]);
    assert.equal(run.code, 0, run.stderr);
    const tally = Object.entries(run.printed[0]);
    assert.equal(tally.length, 17);
    for (const [name, { returned, threw }] of tally)
      assert.ok(returned > 0 && threw > 0, `${name}: ${returned}, ${threw}`);
  });
}

test('tasks that race their deadline and the end of their Worker touch no freed memory', async () => {
  const binary = await build('test/addon-api/fixtures/tasks.cc', SANITIZE);
  const source = `
    const { Worker } = require('node:worker_threads');
    const addon = require(process.argv[1]);
    const race = (addon) => Promise.allSettled(Array.from({ length: 60 }, (_, i) =>
      addon.run({ limit: 1 + (i % 4), steps: i % 7, ...(i % 5 === 0 && { deaf: true }) })));
    for (const delay of [0, 5, 20]) {
      const code = \`(\${race})(require(process.argv[2])); require('worker_threads').parentPort.postMessage(0)\`;
      const worker = new Worker(code, { eval: true, argv: [process.argv[1]] });
      worker.on('message', () => setTimeout(() => worker.terminate(), delay));
    }
    race(addon);
    process.on('exit', () => console.log(addon.events().filter((event) => event === 'done').length));`;
  const run = await sanitized(['-e', source, binary]);
  assert.deepEqual([run.code, run.stdout], [0, '240\n'], run.stderr);
});
