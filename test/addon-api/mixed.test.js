// The corners of both forms, inside addons that use NAN and node-addon-api.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { before, describe, test } = require('node:test');
const { runScript, scratch } = require('../support/process.js');
const { build } = require('./build.js');

for (const form of ['napi', 'v8']) {
  describe(`the ${form} form beside other libraries`, () => {
    let binary;
    let addon;
    before(async () => {
      binary = await build(`test/addon-api/fixtures/mixed-${form}.cc`);
      addon = require(binary);
    });
    const child = async (source) => {
      const run = await runScript(`const addon = require(process.argv[2]);${source}`, {
        plain: true,
        args: [binary],
        nodeArgs: ['--expose-gc'],
      });
      assert.equal(run.code, 0, run.stderr);
      return run.stdout.trim();
    };

    test('integers pass only when nothing is lost', () => {
      const cases = {
        int8: [
          [-128, 127],
          [-129, 128, 0.5, NaN, Infinity],
        ],
        uint32: [
          [0, 2 ** 32 - 1],
          [-1, 2 ** 32],
        ],
        int64: [
          [-(2 ** 53) + 1, -(2n ** 63n), 2n ** 53n],
          [2 ** 53, 2n ** 63n, 1e300],
        ],
        uint64: [
          [2 ** 53 - 1, 2n ** 64n - 1n],
          [-1, -1n, 2n ** 64n],
        ],
      };
      for (const [name, [fitting, others]] of Object.entries(cases)) {
        for (const value of fitting) assert.equal(addon[name](value), value);
        for (const value of others) assert.throws(() => addon[name](value), RangeError, `${name} ${value}`);
      }
      assert.throws(() => addon.int8(1n), TypeError);
    });

    test('nothing is coerced unasked', () => {
      assert.deepEqual([addon.bool(false), addon.string('\ud800')], [false, '\ud800']);
      assert.throws(() => addon.bool(0), TypeError);
      assert.throws(() => addon.string(Object('a')), TypeError);
    });

    test('no JavaScript runs inside Borrow, and it runs again afterwards', () => {
      const never = test.mock.fn();
      assert.throws(() => addon.callInBorrow(new ArrayBuffer(1), never), /while a buffer is borrowed/);
      if (form === 'v8') assert.throws(() => addon.rawCallInBorrow(new ArrayBuffer(1), never));
      assert.equal(never.mock.callCount(), 0);
      assert.equal(addon.recover({ name: 'a' }), 'a');
    });

    test('a binding can recover from an exception', () => {
      assert.equal(addon.recover(Object.defineProperty({}, 'name', { get: assert.fail })), 'fallback');
    });

    test('a C++ exception becomes an Error', () => {
      assert.throws(addon.throwNative, /^Error: from C\+\+/);
    });

    test("another library's or addon's object never unwraps", () => {
      const twin = path.join(scratch(), 'twin.node');
      fs.copyFileSync(binary, twin);
      const [ours, theirs] = [Object.freeze({}), {}];
      addon.wrap(ours);
      require(twin).wrap(theirs);
      assert.equal(addon.unwrap(ours), 7);
      assert.throws(() => addon.unwrap(theirs), TypeError);
      assert.throws(() => addon.unwrap(new addon.Foreign()), TypeError);
      assert.throws(() => addon.wrap(ours), /already holds/);
    });

    test('native objects go when collected, and when their Worker ends', async () => {
      const counts = await child(`
        const { Worker } = require('node:worker_threads');
        (async () => {
          for (let i = 0; i < 100; i++) addon.wrap({});
          while (addon.alive() > 0) { gc(); await new Promise(setImmediate); }
          const worker = new Worker(\`
            require(process.argv[2]).wrap(globalThis.kept = {});
            require(process.argv[2]).recover({ get name() { require('worker_threads').parentPort.postMessage(0); for (;;); } });
            for (;;);\`, { eval: true, argv: [process.argv[2]] });
          await require('node:events').once(worker, 'message');
          const during = addon.alive();
          await worker.terminate();
          console.log(during, addon.alive());
        })();`);
      assert.equal(counts, '1 0');
    });

    test('making an error runs no setter', async () => {
      const code = await child(`
        Object.defineProperty(Object.prototype, 'code', { set() { process.abort(); } });
        try { addon.int8(); } catch (error) { console.log(error.code); }`);
      assert.equal(code, 'ERR_INVALID_ARG_TYPE');
    });

    if (form === 'v8') {
      test('a tagged ObjectWrap unwraps', () => {
        assert.equal(addon.isForeign(new addon.Foreign()), true);
        assert.throws(() => addon.isForeign({}), TypeError);
      });
    } else {
      test('arrays, accessors, the receiver and new values', () => {
        assert.deepEqual(addon.build([1, 2]), { buffer: Buffer.from([1, 2]), list: [null], self: addon });
        assert.deepEqual(addon.build([]).buffer, Buffer.alloc(0));
        assert.throws(() => addon.build([1, 256]), /Element 1 must be/);
        assert.equal(Object.assign(new addon.Native(), { number: 8 }).number, 8);
        assert.throws(() => Reflect.get(addon.Native.prototype, 'number', new addon.Foreign()), TypeError);
      });
    }
  });
}
