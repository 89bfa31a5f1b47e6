const { describe } = require('node:test');
const { inChild } = require('./support.js');

const options = { config: { timeout: '20s', taskTimeout: '20s' } };

describe('large writes', { concurrency: 2 }, () => {
  inChild(
    'writeFile and appendFile become several tasks, and write the same bytes',
    async (t) => {
      const writes = () => Number(/syscw: (\d+)/.exec(t.fs.readFileSync('/proc/self/io', 'utf8'))[1]);
      const text = 'aé😀'.repeat(1_500_001);
      const bytes = Buffer.from(text);
      for (const api of [t.callbacks, t.fs.promises]) {
        const before = writes();
        await api.writeFile('file', text, { mode: 0o600, flush: true });
        // Each task also wakes the loop with one write.
        t.assert.ok(writes() - before >= 12);
        await api.appendFile('file', new DataView(bytes.buffer, 3));
        await api.appendFile('file', text, 'utf16le');
        const expected = Buffer.concat([bytes, bytes.subarray(3), Buffer.from(text, 'utf16le')]);
        t.assert.ok(t.fs.readFileSync('file').equals(expected));
        t.assert.equal(t.fs.statSync('file').mode & 0o777, 0o600);
      }
    },
    options,
  );

  inChild(
    'appends that overlap in time stay whole',
    async (t) => {
      const descriptor = t.fs.openSync('log', 'a');
      const appends = ['a', 'b', 'c'].map((letter, index) =>
        t.callbacks.appendFile(index === 0 ? descriptor : 'log', Buffer.alloc(7e6, letter)),
      );
      for (let line = 0; line < 30; line++) {
        appends.push(t.callbacks.appendFile(descriptor, '-'), t.fs.promises.appendFile('log', '-'));
        await t.sleep(1);
      }
      await Promise.all(appends);
      const log = t.fs.readFileSync('log');
      t.assert.equal(log.length, 21e6 + 60);
      for (const letter of 'abc') t.assert.equal(log.lastIndexOf(letter) - log.indexOf(letter) + 1, 7e6);
    },
    options,
  );

  inChild(
    'no slice goes out while an earlier write could still land behind it',
    async (t) => {
      const descriptor = t.fs.openSync('log', 'a');
      const appends = ['-', Buffer.alloc(7e6, 'a')].map((data) => t.callbacks.appendFile(descriptor, data));
      // The pool works meanwhile, but the loop cannot learn that the first write is over.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
      t.assert.ok(t.fs.fstatSync(descriptor).size <= 1);
      await Promise.all(appends);
      t.assert.equal(t.fs.readFileSync('log', 'latin1'), `-${'a'.repeat(7e6)}`);
    },
    options,
  );

  inChild(
    'an append that waits for others calls back in its own async context',
    async (t) => {
      const storage = new (t.require('node:async_hooks').AsyncLocalStorage)();
      const descriptor = t.fs.openSync('log', 'a');
      const append = (size, index) =>
        new Promise((resolve) => {
          const done = (error) => resolve(error ?? storage.getStore());
          storage.run(index, () => t.fs.appendFile(descriptor, Buffer.alloc(size), done));
        });
      t.assert.deepEqual(await Promise.all([1, 5e6, 1, 5e6].map(append)), [0, 1, 2, 3]);
    },
    options,
  );

  inChild(
    'errors are those of a single write, and the file is closed',
    async (t) => {
      const data = Buffer.alloc(5e6);
      await t.callbacks.writeFile('file', data);
      const before = t.count('fd');
      await t.assert.rejects(t.callbacks.writeFile('/dev/full', data), { code: 'ENOSPC', syscall: 'write' });
      await t.assert.rejects(t.callbacks.writeFile('file', data, { flag: 'r' }), { code: 'EBADF' });
      await t.assert.rejects(t.callbacks.writeFile('file', data, { flag: 'wx' }), { code: 'EEXIST' });
      await t.assert.rejects(t.callbacks.writeFile('file', data, { signal: AbortSignal.abort() }), {
        name: 'AbortError',
      });
      t.assert.throws(() => t.fs.writeFile('file', data, 'nonsense', () => {}), {
        code: 'ERR_INVALID_ARG_VALUE',
      });
      t.assert.throws(() => t.fs.writeFile(null, data, () => {}), { code: 'ERR_INVALID_ARG_TYPE' });
      t.assert.equal(t.count('fd'), before);
    },
    options,
  );
});
