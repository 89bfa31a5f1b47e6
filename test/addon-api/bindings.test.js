// Both forms of the API must give JavaScript the same answers.
const assert = require('node:assert/strict');
const { before, describe, test } = require('node:test');
const { build } = require('./build.js');

const WRONG_TYPE = { name: 'TypeError', code: 'ERR_INVALID_ARG_TYPE' };
const OUT_OF_RANGE = { name: 'RangeError', code: 'ERR_OUT_OF_RANGE' };
const boom = new Error('boom');
const explode = () => {
  throw boom;
};
const isBoom = (error) => error === boom;
const detach = (buffer) => structuredClone(buffer, { transfer: [buffer] });
const valueAfter = (effect) => ({
  get value() {
    effect();
    return 9;
  },
});

for (const form of ['napi', 'v8']) {
  describe(`the ${form} example`, () => {
    let addon;
    before(async () => {
      addon = require(await build(`examples/safe-addon/${form}.cc`, ['-fno-exceptions']));
    });

    test('arguments are checked, and the error says which and why', () => {
      assert.equal(addon.repeat('é\0😀', 3), 'é\0😀'.repeat(3));
      assert.equal(addon.repeat('\ud800'), '\ufffd\ufffd');
      assert.equal(addon.repeat(''), '');
      assert.throws(() => addon.repeat(), { ...WRONG_TYPE, message: /1 .*be a string, but is undefined/ });
      assert.throws(() => addon.repeat(Symbol()), WRONG_TYPE);
      assert.throws(() => addon.repeat('a', '2'), WRONG_TYPE);
      assert.throws(() => addon.repeat('a', null), WRONG_TYPE);
      const message = /2 .*be an integer from 0 to 255 or undefined, but is 4294967301/;
      assert.throws(() => addon.repeat('a', 2 ** 32 + 5), { ...OUT_OF_RANGE, message });
      assert.throws(() => addon.repeat('a'.repeat(70_000)), /^RangeError: The text is too long/);
    });

    test('get, set, has, delete and own names', () => {
      const key = Symbol();
      const object = { __proto__: { inherited: 1 }, 2: 'two', name: 'a' };
      addon.set(object, key, 5);
      assert.deepEqual(
        [addon.get(object, key), addon.get(object, 2), addon.get(object, 'no')],
        [5, 'two', undefined],
      );
      assert.deepEqual([addon.has(object, 'inherited'), addon.has(object, 'no')], [true, false]);
      assert.deepEqual(addon.keys(object), ['2', 'name']);
      assert.deepEqual(
        [addon.remove(object, 'name'), 'name' in object, addon.remove([], 'length')],
        [true, false, false],
      );
    });

    test('what JavaScript throws comes back as it is', () => {
      const hostile = new Proxy(Object.bind(), new Proxy({}, { get: () => explode }));
      for (const name of ['get', 'set', 'has', 'remove', 'keys', 'text', 'integer', 'call', 'construct']) {
        assert.throws(() => addon[name](hostile, 'key', 1), isBoom, name);
      }
      for (const value of [undefined, null, 0]) {
        const thrower = () => {
          throw value;
        };
        assert.throws(
          () => addon.call(thrower),
          (thrown) => thrown === value,
        );
      }
    });

    test('conversion is explicit, and still range-checked', () => {
      assert.equal(addon.text([1, 2]), '1,2');
      assert.equal(addon.integer({ valueOf: () => '12' }), 12);
      assert.throws(() => addon.integer('twelve'), OUT_OF_RANGE);
      assert.throws(() => addon.text(Symbol()), TypeError);
      assert.throws(() => addon.integer(1n), TypeError);
    });

    test('calls and construction', () => {
      assert.deepEqual(addon.call(Array.prototype.concat, [1], 2), [1, 2]);
      assert.deepEqual(addon.construct(Set, [1]), new Set([1]));
      assert.throws(() => addon.construct(() => {}), TypeError);
      assert.throws(() => addon.call({}), WRONG_TYPE);
    });

    test('Borrow gives exactly the bytes of the view', () => {
      for (const View of [Uint8Array, Uint16Array, DataView, globalThis.Float16Array ?? Int16Array]) {
        for (const Storage of [ArrayBuffer, SharedArrayBuffer]) {
          const storage = new Storage(6, { maxByteLength: 8 });
          addon.fill(new View(storage, 2, 2 / (View.BYTES_PER_ELEMENT ?? 1)), { value: 9 });
          assert.deepEqual([...new Uint8Array(storage)], [0, 0, 9, 9, 0, 0]);
          addon.fill(new View(storage, 4), { value: 1 });
          assert.deepEqual([...new Uint8Array(storage)], [0, 0, 9, 9, 1, 1]);
        }
      }
      assert.equal(addon.sum(new Float64Array([1.5, 2])), 3.5);
      assert.equal(addon.sum(new Float64Array()), 0);
      assert.throws(() => addon.sum(new Uint8Array(new ArrayBuffer(16), 1, 8)), OUT_OF_RANGE);
      assert.throws(() => addon.fill(Buffer.alloc(1), {}), {
        ...WRONG_TYPE,
        message: /^Property "value" must/,
      });
    });

    test('Borrow sees what a getter did to the buffer', () => {
      for (const View of [Uint8Array, DataView]) {
        const gone = new ArrayBuffer(4096);
        assert.throws(
          () =>
            addon.fill(
              new View(gone),
              valueAfter(() => detach(gone)),
            ),
          /detached/,
        );
        // Growing again shows whether anything was written beyond the shortened end.
        for (const [place, expected] of [
          [[0], [9, 9]],
          [
            [0, 8],
            [0, 0],
          ],
          [[4], [0, 0]],
        ]) {
          const shrunk = new ArrayBuffer(8, { maxByteLength: 8 });
          addon.fill(
            new View(shrunk, ...place),
            valueAfter(() => shrunk.resize(2)),
          );
          shrunk.resize(8);
          assert.deepEqual(
            [...new Uint8Array(shrunk)],
            [...expected, 0, 0, 0, 0, 0, 0],
            `${View.name} ${place}`,
          );
        }
      }
    });

    test('only an object of the right class unwraps', () => {
      const { Counter, Label } = addon;
      const counter = new (class extends Counter {})(1);
      assert.deepEqual([counter.add(2), counter.merge(new Counter(4)), new Label('x').read()], [3, 7, 'x']);
      for (const other of [new Label('x'), {}, Object.create(counter), new Proxy(counter, {}), null, 5]) {
        assert.throws(() => counter.merge(other), WRONG_TYPE);
        assert.throws(() => counter.add.call(other, 1), TypeError);
      }
      assert.throws(() => Counter(1), /with new/);
      assert.throws(() => new Counter('1'), WRONG_TYPE);
    });
  });
}
