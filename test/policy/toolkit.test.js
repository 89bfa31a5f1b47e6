const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const { checkBank, fixture, library } = require('./support.js');

const files = {
  'serve.js': fixture('serve.js'),
  ...library(
    'echo',
    `module.exports = (request, response) => {
    if (request.url === '/own') response.setHeader('X-Frame-Options', 'DENY');
    if (request.url === '/set') response.setHeader('Set-Cookie', ['a=1', 'b=secure; httponly']);
    if (request.url === '/object') response.writeHead(200, { 'set-cookie': 'a=1' });
    if (request.url === '/list') response.writeHead(200, 'OK', ['Set-Cookie', 'a=1']);
    response.end(request.url);
  };`,
  ),
};

describe('the toolkit', { concurrency: 3 }, () => {
  test('blockTraversal diverts every spelling of ".."', async () => {
    const { denied } = await checkBank(
      async (assert, { Policy, safeRequire }) => {
        const echo = safeRequire('echo', new Policy().blockTraversal({ to: '/no' }));
        const urls = [];
        const get = await require('./serve.js')((request, response) => {
          echo(request, response);
          urls.push(request.url);
        });
        const bad = [
          '/../a',
          '/%2e%2E/a',
          '/..%2fa',
          '/a/..%5cb',
          '/%252e%252e/a',
          '/a/..',
          '/a%00.txt',
          '/%ff/%2e./a',
        ];
        const good = ['/a..b', '/..a/', '/a%2etxt', '/a?next=../b', '/100%'];
        for (const url of bad) assert.equal((await get(url)).body, '/no', url);
        for (const url of good) assert.equal((await get(url)).body, url);
        assert.deepEqual(urls, [...bad, ...good]);
      },
      { files },
    );
    assert.equal(denied.length, 8);
  });

  test("securityHeaders adds helmet's defaults, and secureCookies the flags", () =>
    checkBank(
      async (assert, { Policy, safeRequire }) => {
        const policy = new Policy()
          .securityHeaders({ strictTransportSecurity: { maxAge: 60 } })
          .secureCookies();
        const get = await require('./serve.js')(safeRequire('echo', policy));
        const { headers } = await get('/');
        assert.equal(headers['strict-transport-security'], 'max-age=60; includeSubDomains');
        assert.match(headers['content-security-policy'], /^default-src 'self'/);
        assert.equal((await get('/own')).headers['x-frame-options'], 'DENY');
        assert.deepEqual((await get('/set')).headers['set-cookie'], [
          'a=1; Secure; HttpOnly',
          'b=secure; httponly; Secure',
        ]);
        for (const url of ['/object', '/list'])
          assert.deepEqual((await get(url)).headers['set-cookie'], ['a=1; Secure; HttpOnly']);
      },
      { files },
    ));

  test('the header rules hold for a framework that makes its own server', () =>
    checkBank(
      async (assert, { Policy, safeRequire }) => {
        const express = safeRequire(
          'express',
          new Policy()
            .securityHeaders()
            .secureCookies()
            .restrict({ paths: ['/a.txt'], clients: ['loopback'] }),
        );
        const app = express().use(express.json()).use(express.static('public'));
        app.post('/', (request, response) => response.cookie('a', '1').json(request.body));
        const server = app.listen(0, '127.0.0.1');
        await require('node:events').once(server, 'listening');
        const base = `http://127.0.0.1:${server.address().port}`;
        const response = await fetch(base, {
          method: 'POST',
          body: '[1]',
          headers: { 'content-type': 'application/json' },
        });
        assert.deepEqual(await response.json(), [1]);
        assert.deepEqual(
          ['set-cookie', 'x-powered-by'].map((name) => response.headers.get(name)),
          ['a=1; Path=/; Secure; HttpOnly', null],
        );
        assert.equal((await fetch(`${base}/a.txt`)).status, 404);
        process.exit(0);
      },
      { links: ['express'] },
    ));

  test('restrict keeps the given clients from the given paths', () =>
    checkBank(
      async (assert, { Policy, safeRequire }) => {
        const serve = (options) =>
          require('./serve.js')(
            safeRequire('echo', new Policy().restrict({ paths: ['/admin'], to: '/no', ...options })),
          );
        const direct = await serve({ clients: ['127.0.0.0/8'] });
        for (const url of [
          '/admin',
          '/admin/a?b',
          '/ADMIN/',
          '/%61dmin',
          '//admin',
          '/a/../admin',
          'http://a/admin',
          '/admin#a',
        ]) {
          assert.equal((await direct(url, { 'x-forwarded-for': '10.0.0.1' })).body, '/no', url);
        }
        assert.equal((await direct('/administer')).body, '/administer');
        const proxied = await serve({ except: ['10.0.0.0/8'], trustProxy: 1 });
        assert.equal((await proxied('/admin', { 'x-forwarded-for': '10.0.0.1' })).body, '/admin');
        assert.equal((await proxied('/admin', { 'x-forwarded-for': '10.0.0.1, 192.0.2.1' })).body, '/no');
        assert.throws(() => new Policy().restrict({ paths: ['/a'], clients: ['nonsense'] }), {
          code: 'ERR_PARAPET_POLICY',
        });
      },
      { files },
    ));

  test('readOnly refuses changes, and chroot hides all else', () =>
    checkBank(async (assert, { Policy, safeRequire }) => {
      const { fs } = safeRequire('bank', new Policy().chroot('./public').readOnly());
      assert.equal(fs.readFileSync('public/a.txt', 'utf8'), 'public');
      assert.throws(() => fs.unlinkSync('public/a.txt'), { code: 'EACCES' });
      await assert.rejects(fs.promises.open('public/a.txt', 'r+'), { code: 'EACCES' });
      assert.throws(() => fs.readFileSync('public/../private/marker.txt'), { code: 'ENOENT' });
      assert.deepEqual([fs.existsSync('private'), fs.existsSync(require.resolve('bank'))], [false, true]);
    }));
});
