const { describe, test } = require('node:test');
const { checkBank } = require('./support.js');

describe('the full membrane', { concurrency: 3 }, () => {
  test('is transitive, and keeps identity in both directions', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const { isProxy } = require('node:util').types;
      const bank = safeRequire('bank', new Policy().membrane());
      const [mine, theirs] = [{ inner: {} }, bank.open()];
      assert.ok([bank, bank.settings, theirs, theirs.deposit, bank.frozen.inner.list[0]].every(isProxy));
      assert.equal(bank.settings, bank.settings);
      assert.equal(theirs.deposit(1), theirs);
      assert.equal(bank.kept(bank.keep(mine)), mine);
      assert.equal(await bank.later(theirs), theirs);
      assert.equal(
        bank.call((value) => value, mine.inner),
        mine.inner,
      );
      assert.ok(bank.same(mine, mine) && bank.same(theirs, theirs));
      assert.throws(bank.fail, (error) => error instanceof RangeError && isProxy(error.account));
    }));

  test('leaves classes, private fields, frozen objects and built-ins working', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const bank = safeRequire('bank', new Policy().membrane());
      class Savings extends bank.Account {
        #rate = 2;
        grow() {
          return this.deposit(this.#rate).balance;
        }
      }
      const savings = new Savings();
      assert.equal(savings.grow(), 2);
      assert.ok(
        savings instanceof Savings && savings instanceof bank.Account && bank.open() instanceof bank.Account,
      );
      assert.ok(
        Object.isFrozen(bank.frozen) &&
          Object.isFrozen(bank.frozen.inner.list) &&
          Array.isArray(bank.frozen.inner.list),
      );
      assert.equal(JSON.stringify(bank.frozen), '{"inner":{"list":[{}]}}');
      assert.equal(require('node:util').inspect(bank.settings), "{ key: 'secret', open: 1 }");
      Object.defineProperty(bank.settings, 'fixed', { value: savings });
      assert.equal(Object.freeze(bank.settings).fixed, savings);
      const { map, date, url, bytes } = bank.builtIns();
      assert.ok(map instanceof Map && [...map][0][1] === map.get(1));
      assert.deepEqual([date.getTime(), url.host, `${bytes}`], [0, 'a', 'x']);
    }));

  test("never hands a proxy to Node's native code", () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const [crypto, fs, net, tls] = ['crypto', 'fs', 'net', 'tls'].map((id) => require(`node:${id}`));
      const bank = safeRequire('bank', new Policy().membrane());
      const signature = crypto.createHmac('sha256', bank.key()).update('x').digest('hex');
      assert.equal(bank.sign(crypto.createSecretKey(Buffer.from('key'))), signature);
      const descriptor = fs.openSync('public/b.txt', 'w');
      assert.equal(
        fs.writevSync(descriptor, bank.builtIns().parts) + bank.fs.writevSync(descriptor, [Buffer.from('x')]),
        2,
      );
      new tls.TLSSocket(undefined, { secureContext: bank.context() }).destroy();
      const server = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
      await require('node:events').once(server, 'listening');
      bank.secure(net.connect(server.address().port, '127.0.0.1'));
      server.close();
    }));

  test('is revoked as a whole, in both directions', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const policy = new Policy().membrane();
      const bank = safeRequire('bank', policy.and(new Policy().readOnly()));
      const other = safeRequire('bank', new Policy().membrane());
      const { add, settings } = bank;
      const account = bank.open();
      const revoked = { code: 'ERR_PARAPET_REVOKED' };
      const user = { name: 'ada' };
      const database = {
        get query() {
          policy.revoke();
          return () => user;
        },
      };
      assert.throws(() => bank.query({ database }), revoked);
      for (const use of [() => bank.add, () => add(1, 2), () => account.balance, () => Object.keys(settings)])
        assert.throws(use, revoked);
      assert.equal(other.nameOf(user), 'ada');
      assert.throws(() => new Policy().revoke(), /needs a policy with membrane/);
    }));

  test('serves files through st, with rules on the request and the response', () =>
    checkBank(
      async (assert, { Policy, safeRequire }) => {
        const st = safeRequire('st', new Policy().membrane().blockTraversal().securityHeaders());
        const server = require('node:http').createServer(st('public')).listen(0, '127.0.0.1');
        await require('node:events').once(server, 'listening');
        const get = (path) => fetch(`http://127.0.0.1:${server.address().port}${path}`);
        const response = await get('/a.txt');
        assert.deepEqual(
          [await response.text(), response.headers.get('x-frame-options')],
          ['public', 'SAMEORIGIN'],
        );
        assert.equal((await get('/..%2fprivate/marker.txt')).status, 404);
        process.exit(0);
      },
      { links: ['st'] },
    ));
});
