const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const { checkBank, library } = require('./support.js');

describe('rules', { concurrency: 3 }, () => {
  test('observe, rewrite, replace, skip and deny the members of a library', async () => {
    const { denied } = await checkBank(async (assert, { Policy, safeRequire, safe_require }) => {
      const seen = [];
      const policy = new Policy();
      policy.before('bank.add').do((_, a, b) => seen.push([a, b]));
      policy
        .before('bank.add')
        .if((_, a) => a < 0)
        .args((_, a, b) => [-a, b]);
      policy
        .before('bank.add')
        .if((_, a) => a === 7)
        .return('seven');
      policy
        .before('bank.add')
        .if((_, a) => a === 8)
        .skip();
      policy
        .before('bank.add')
        .if((_, a) => a === 9)
        .deny();
      policy
        .after('bank.add')
        .if((_, sum) => sum > 100)
        .return(100);
      policy.after('later').return((_, value, given) => value + given);
      policy.on('bank.settings.key').return('hidden');
      policy
        .before('bank.settings.open')
        .if((_, value) => value === 2)
        .deny();
      const bank = safeRequire('bank', policy);
      assert.deepEqual(
        [bank.add(-1, 2), bank.add(7, 0), bank.add(8, 0), bank.add(99, 99)],
        [3, 'seven', undefined, 100],
      );
      assert.deepEqual(seen[0], [1, 2]);
      assert.throws(() => bank.add.call(null, 9, 0), { code: 'EACCES' });
      assert.equal(await bank.later(2), 4);
      assert.deepEqual({ ...bank.settings }, { key: 'hidden', open: 1 });
      assert.throws(() => Object.assign(bank.settings, { open: 2 }), { code: 'EACCES' });
      assert.equal(safe_require('bank', policy), bank);
      assert.equal(require('bank').add(9, 0), 9);
    });
    assert.deepEqual(
      denied.map(({ kind, rule, package: name }) => [kind, rule, name]),
      [
        ['rule', 'bank.add', 'bank'],
        ['rule', 'bank.settings.open', 'bank'],
      ],
    );
  });

  test('reach the objects that pass in and out, and keep state', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      class User {
        name = 'ada';
      }
      class Database {
        query(text) {
          return text;
        }
      }
      let deposits = 0;
      const policy = new Policy().on('User.name').return('anonymous').on('Account.pin').deny();
      policy
        .before('Database.query')
        .if((_, text) => text.startsWith('DROP'))
        .deny();
      policy
        .before('bank.Account.deposit')
        .if(() => ++deposits > 3)
        .deny();
      const bank = safeRequire('bank', policy);
      const [user, database] = [new User(), new Database()];
      assert.deepEqual([bank.nameOf(user), user.name], ['anonymous', 'ada']);
      assert.equal(bank.query({ database }, 'SELECT'), 'SELECT');
      assert.throws(() => bank.query({ database }, 'DROP'), { code: 'EACCES' });
      assert.equal(database.query('DROP'), 'DROP');
      const account = bank.open().deposit(1).depositTwice(2);
      assert.equal(account.balance, 5);
      assert.ok(account instanceof bank.Account);
      assert.throws(() => account.deposit(1), { code: 'EACCES' });
      assert.throws(() => new bank.Account().pin, { code: 'EACCES' });
      await assert.rejects(
        bank.later(account).then(({ pin }) => pin),
        { code: 'EACCES' },
      );
      const data = { plain: [1] };
      assert.equal(bank.kept(bank.keep(data)), data);
      assert.deepEqual(structuredClone(bank.frozen), { inner: { list: [{}] } });
    }));

  test('reach core modules and dependencies', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const policy = new Policy().after('helper.upper').return((_, text) => `${text}!`);
      policy.before('fs.readFileSync').args((_, file, encoding) => [`public/${file}`, encoding]);
      policy.before('fs.readFile').deny().before('fs/promises.stat').deny();
      policy.before('crypto.createHmac').args((_, _algorithm, key) => ['md5', key]);
      const { fs, shout, sign } = safeRequire('bank', policy);
      assert.deepEqual([shout('a'), require('helper').upper('a')], ['A!', 'A']);
      assert.equal(fs.readFileSync('a.txt', 'utf8'), 'public');
      assert.equal((await new Promise((resolve) => fs.readFile('public/a.txt', resolve))).code, 'EACCES');
      await assert.rejects(require('node:util').promisify(fs.readFile)('public/a.txt'), { code: 'EACCES' });
      await assert.rejects(fs.promises.stat('.'), { code: 'EACCES' });
      assert.equal(sign('key').length, 32);
    }));

  test('a rule on a core function runs once a call under graceful-fs, which copies and patches the module', () =>
    checkBank(
      async (assert, { Policy, safeRequire }) => {
        let reads = 0;
        const extra = safeRequire(
          'fs-extra',
          new Policy().before('fs.readFile').do(() => reads++),
        );
        assert.equal(await extra.readFile('public/a.txt', 'utf8'), 'public');
        assert.equal(reads, 1);
      },
      { links: ['fs-extra'] },
    ));

  test('a skipped class of operations calls callbacks, resolves promises and writes nothing', async () => {
    const { denied } = await checkBank(async (assert, { Policy, safeRequire }) => {
      const { fs } = safeRequire('bank', new Policy().before('fs:write').skip());
      fs.writeFileSync('public/b.txt', 'x');
      assert.equal(await new Promise((resolve) => fs.appendFile('public/a.txt', 'x', resolve)), null);
      await fs.promises.rm('public/a.txt');
      await require('node:events').once(fs.createWriteStream('public/c.txt').end('x'), 'close');
      assert.equal(fs.writeSync(fs.openSync('public/d.txt', 'wx'), 'abc'), 3);
      assert.deepEqual(fs.readdirSync('public'), ['a.txt']);
      assert.equal(fs.readFileSync('public/a.txt', 'utf8'), 'public');
    });
    assert.deepEqual(denied, []);
  });

  test('policies compose by conjunction, in any order, and with the grants', () =>
    checkBank(
      async (assert, { Policy, safeRequire }) => {
        const lenient = new Policy()
          .before('bank.add')
          .return(0)
          .before('fs:read')
          .args((_, file) => [file.replace('alias', 'private')]);
        const strict = new Policy().before('bank.add').deny().chroot('./public', './alias', './app.js');
        for (const policy of [lenient.and(strict), new Policy(strict, lenient), [lenient, strict]]) {
          const { add, fs } = safeRequire('bank', policy);
          assert.throws(() => add(1, 1), { code: 'EACCES' });
          assert.throws(() => fs.readFileSync('alias/marker.txt'), { code: 'ENOENT' });
          assert.throws(() => fs.readFileSync('app.js'), /packages\.bank\.fs\.read/);
          assert.equal(`${fs.readFileSync('public/a.txt')}`, 'public');
        }
      },
      { packages: { bank: { fs: { read: ['./public', './private'] } } } },
    ));

  test('a rule that throws, or answers with a promise, fails closed', async () => {
    const { denied } = await checkBank(async (assert, { Policy, safeRequire }) => {
      const policy = new Policy().before('fs:write').do(() => JSON.parse('{'));
      const bank = safeRequire(
        'bank',
        policy
          .before('bank.add')
          .if(async () => false)
          .skip(),
      );
      assert.throws(() => bank.fs.writeFileSync('public/b.txt', ''), { code: 'EACCES' });
      assert.equal(bank.fs.existsSync('public/b.txt'), false);
      assert.throws(() => bank.add(1, 2), /must answer at once/);
    });
    assert.equal(denied.length, 2);
  });

  test('a rule that names nothing known is an error', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const misspelled = [
        'fs.raedFile',
        'fs:wirte',
        'bank.ad',
        'ad',
        'helper.uper',
        'nothing.here',
        'IncomingMessage.ulr',
        'Acount.pin',
        'Account.pni',
        'Date.getTime',
      ];
      for (const selector of misspelled) {
        assert.throws(
          () => safeRequire('bank', new Policy().on(selector).deny()),
          { code: 'ERR_PARAPET_POLICY' },
          selector,
        );
      }
      assert.throws(() => new Policy().deny(), /must follow on\(\)/);
      assert.throws(() => new Policy().on('fs.stat').if(true), /takes a function/);
      assert.throws(() => safeRequire('bank', {}), /must be a Policy/);
      assert.throws(() => safeRequire('absent', new Policy()), { code: 'MODULE_NOT_FOUND' });
    }));

  const modern = {
    ...library(
      'modern',
      {
        'index.js': `export * from './more.js'; export default (n) => n;`,
        'more.js': `import { twice } from 'inner'; export { readFileSync } from 'fs'; export const run = (n) => twice(n);`,
      },
      { type: 'module' },
    ),
    ...library('inner', 'export const twice = (n) => 2 * n;', { type: 'module' }),
  };

  test('safeImport applies rules to an ES module and its dependencies', () =>
    checkBank(
      async (assert, { Policy, safeImport }) => {
        const policy = new Policy()
          .before('modern')
          .return('whole')
          .after('modern.run')
          .return((_, n) => n + 1);
        const modern = await safeImport(
          'modern',
          policy
            .before('inner.twice')
            .args(() => [10])
            .chroot('./public'),
        );
        assert.deepEqual([modern.default(1), modern.run(1)], ['whole', 21]);
        assert.throws(() => modern.readFileSync('private/marker.txt'), { code: 'ENOENT' });
        assert.equal((await import('modern')).run(1), 2);
        assert.equal((await safeImport('bank', new Policy().on('bank.add').return(0))).default.add(1, 1), 0);
      },
      { files: modern },
    ));

  test('a rules file holds wherever the package is required or imported', () =>
    checkBank(
      async (assert) => {
        assert.deepEqual(
          [
            require('bank').add(1, 1),
            (await import('bank')).default.add(1, 1),
            (await import('modern')).run(1),
          ],
          [0, 0, 0],
        );
      },
      {
        plain: false,
        packages: { bank: { rules: './bank.js' }, modern: { rules: './modern.js' } },
        files: {
          ...modern,
          'bank.js': `module.exports = new (require('parapet').Policy)().on('bank.add').return(0);`,
          'modern.js': `module.exports = [new (require('parapet').Policy)().on('modern.run').return(0)];`,
        },
      },
    ));

  test('report mode lets a denied call through, and "off" loads the plain library', async () => {
    const main = async (assert, { Policy, safeRequire, safeImport }) => {
      const policy = new Policy().before('bank.add').deny();
      assert.equal(safeRequire('bank', policy).add(1, 2), 3);
      assert.equal((await safeImport('bank', policy)).default.add(1, 2), 3);
    };
    const [report, off] = await Promise.all(
      ['report', 'off'].map((mode) => checkBank(main, { env: { PARAPET_MODE: mode } })),
    );
    assert.deepEqual([report.denied.map(({ action }) => action), off.denied], [['reported', 'reported'], []]);
  });
});
