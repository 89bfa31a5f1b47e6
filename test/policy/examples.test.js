const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { describe, test } = require('node:test');
const { ROOT, start } = require('../support/process.js');
const { project } = require('./support.js');

const DOTS = '/%2e%2e/private/marker.txt';
const SLASH = '/..%2fprivate/marker.txt';

/** Starts a figure, checks that it serves the public file, and gives a function that requests a path. */
async function serve(t, figure, env) {
  const folder = project({}, ['st']);
  const filter = (source) => path.basename(source) !== 'node_modules';
  fs.cpSync(path.join(ROOT, 'examples/policy'), folder, { recursive: true, filter });
  const server = start([`figure-${figure}.js`], { cwd: folder, env });
  t.after(() => server.stop());
  const { port } = await server.until(({ printed }) => printed[0]);
  const get = async (url) => {
    const [response] = await once(http.get({ host: '127.0.0.1', port, path: url, agent: false }), 'response');
    return {
      status: response.statusCode,
      headers: response.headers,
      body: (await response.toArray()).join(''),
    };
  };
  assert.match((await get('/hello.txt')).body, /^Hello/);
  assert.deepEqual(server.incidents, []);
  return get;
}

describe("the paper's figures", { concurrency: 3 }, () => {
  test('5: safe_require applies the grants', async (t) => {
    assert.equal((await (await serve(t, 5))(DOTS)).status, 403);
  });

  test('6: the URL filter diverts encoded dots, and the grant stops what it misses', async (t) => {
    const get = await serve(t, 6);
    assert.match((await get(DOTS)).body, /was refused/);
    assert.equal((await get(SLASH)).status, 403);
  });

  test('7: HSTS is on cached files and on errors', async (t) => {
    const get = await serve(t, 7);
    for (const url of ['/hello.txt', '/absent'])
      assert.match((await get(url)).headers['strict-transport-security'], /^max-age=3600/);
  });

  test('8: a write is left out', async (t) => {
    assert.equal((await (await serve(t, 8))('/planted.txt')).status, 404);
  });

  test('12: the server leaks without Parapet, and not with it', async (t) => {
    const [plain, confined] = await Promise.all([serve(t, 12, { PLAIN: '1' }), serve(t, 12)]);
    for (const url of [DOTS, SLASH]) {
      assert.match((await plain(url)).body, /must not be served/);
      assert.match((await confined(url)).body, /was refused/);
    }
  });
});
