// The guilty request gets a 503, and everyone else is served.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const http2 = require('node:http2');
const net = require('node:net');
const { describe, test } = require('node:test');
const { packages } = require('../support/process.js');
const { startServer } = require('../support/servers.js');

const { private: key, cert } = require(`${packages('servers')}/selfsigned`).generate([], { keySize: 2048 });
const TLS = JSON.stringify({ key, cert });
const config = { timeout: '60ms' };

/** `send(text)` replies in the framework's own way, and `begin()` sends the headers and some of the body. */
const ROUTES = `const pause = () => new Promise((resolve) => setTimeout(resolve, 5));
function handle(url, send, begin) {
  switch (url.split('?')[0]) {
    case '/now': return spin();
    case '/awaited': return pause().then(spin);
    case '/timer': return new Promise(() => setTimeout(spin));
    case '/late': setTimeout(() => { send('late'); print({ late: true }); }, 150); return spin();
    case '/begun': begin(); return new Promise(() => setTimeout(spin, 20));
    default: return send('ok');
  }
}`;
const BARE =
  "(req, res) => handle(req.url, (text) => res.setHeader('x-a', 'b').writeHead(200).end(text), () => res.write('part'))";
const express = (name) =>
  `listen(require('http').createServer(lib('${name}')().set('env', 'test').use((req, res) => handle(req.url, (text) => res.status(200).send(text), () => res.write('part')))))`;

const SERVERS = {
  http: `listen(require('http').createServer(${BARE}))`,
  https: `listen(require('https').createServer(${TLS}, ${BARE}))`,
  'Express 5': express('express'),
  'Express 4': express('express4'),
  Fastify: `const app = lib('fastify')();
    app.get('/*', async (req, reply) => handle(req.url, (text) => reply.code(200).send(text), () => reply.raw.write('part')));
    app.ready().then(() => listen(app.server));`,
  Koa: `const app = Object.assign(new (lib('koa'))(), { silent: true });
    app.use((ctx) => handle(ctx.url, (text) => { ctx.set('x-a', 'b'); ctx.body = text; }, () => ctx.res.write('part')));
    listen(require('http').createServer(app.callback()));`,
  http2: `listen(require('http2').createServer(${BARE.replace(".setHeader('x-a', 'b')", '')}))`,
  'http2 streams over TLS': `listen(require('http2').createSecureServer(${TLS}).on('stream', (stream, headers) =>
    handle(headers[':path'], (text) => { stream.respond(); stream.end(text); }, () => { stream.respond(); stream.write('part'); })))`,
};

/** All requests share one session, which must outlive the guilty ones. */
function http2Client(t, port, secure) {
  const session = http2.connect(`http${secure ? 's' : ''}://127.0.0.1:${port}`, {
    rejectUnauthorized: false,
  });
  session.on('error', () => {});
  t.after(() => session.destroy());
  return async (path) => {
    const stream = session.request({ ':path': path });
    const [headers] = await once(stream, 'response');
    const whole = (chunks) => ({ status: headers[':status'], body: chunks.join('') });
    return stream.toArray().then(whole, (error) => ({ error: error.code }));
  };
}

describe('the guilty request gets a 503', { concurrency: 3 }, () => {
  for (const [name, source] of Object.entries(SERVERS)) {
    test(`on ${name}`, async (t) => {
      const server = await startServer(t, `${ROUTES}\n${source}`, { config });
      const secure = /https|TLS/.test(name);
      const get = name.startsWith('http2')
        ? http2Client(t, server.port, secure)
        : (path) => server.get(path, { secure });
      const paths = ['/now', '/awaited', '/timer', '/late'];
      for (const path of paths) {
        const [guilty, innocent] = await Promise.all([get(`${path}?secret=1`), get('/')]);
        assert.deepEqual([guilty.status, innocent.body], [503, 'ok'], `${path}\n${server.stderr}`);
      }
      await server.until(({ printed }) => printed.some((line) => line.late));
      assert.ok((await get('/begun')).error, 'a reply that has begun is cut off');
      assert.equal((await get('/')).body, 'ok');
      const stopped = () => server.incidents.filter(({ action }) => action === 'stopped');
      await server.until(() => stopped().length >= 5);
      assert.deepEqual(
        stopped().map(({ request }) => `${request.method} ${request.path}`),
        [...paths, '/begun'].map((path) => `GET ${path}`),
      );
      assert.doesNotMatch(server.stderr, /secret/);
    });
  }
});

describe('on a bare server', { concurrency: 3 }, () => {
  test('the connection and an unread body survive a 503, which has none of the handler’s headers', async (t) => {
    const handler =
      "(req, res) => { res.setHeader('set-cookie', 'a=b'); req.method === 'POST' ? spin() : res.end('ok'); }";
    const server = await startServer(t, `listen(require('http').createServer(${handler}))`, { config });
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    t.after(() => agent.destroy());
    const [first, second] = await Promise.all([
      server.get('/', { agent, method: 'POST', body: Buffer.alloc(8e6) }),
      server.get('/', { agent }),
    ]);
    assert.deepEqual([first.status, first.headers['set-cookie'], second.body], [503, undefined, 'ok']);
    assert.equal(first.socket, second.socket);
  });

  test('a stall over a body that came later is the request’s own', async (t) => {
    const server = await startServer(
      t,
      "listen(require('http').createServer((req) => { req.resume().on('end', spin); print({ seen: true }); }))",
      { config },
    );
    const request = http.request({ host: '127.0.0.1', port: server.port, method: 'POST', agent: false });
    request.flushHeaders();
    await server.until(({ printed }) => printed[1]);
    const [response] = await once(request.end('body'), 'response');
    assert.equal(response.statusCode, 503);
  });

  test('each pipelined request has a limit of its own', async (t) => {
    const handler = "(req, res) => { req.url === '/stall' ? spin() : busy(25); res.end(); }";
    const server = await startServer(t, `listen(require('http').createServer(${handler}))`, { config });
    const paths = ['/', '/', '/', '/', '/stall', '/'];
    const socket = net.connect(server.port, '127.0.0.1');
    socket.write(
      paths
        .map((path, i) => `GET ${path} HTTP/1.1\r\nHost: a\r\n${i === 5 ? 'Connection: close\r\n' : ''}\r\n`)
        .join(''),
    );
    const statuses = (await socket.toArray()).join('').match(/(?<=HTTP\/1.1 )\d+/g);
    assert.deepEqual(statuses, ['200', '200', '200', '200', '503', '200']);
  });

  test('requests that one promise resumes answer only for their own time', async (t) => {
    const source = `const { promise, resolve } = (() => { let resolve; return { promise: new Promise((r) => { resolve = r; }), resolve }; })();
      let waiting = 0;
      listen(require('http').createServer(async (req, res) => {
        if (++waiting === 8) setTimeout(resolve);
        await promise;
        req.url === '/3' ? spin() : busy(60);
        res.end();
      }))`;
    const server = await startServer(t, source, { config: { timeout: '200ms' } });
    const replies = await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((n) => server.get(`/${n}`)));
    assert.deepEqual(
      replies.map(({ status }) => status),
      [200, 200, 200, 503, 200, 200, 200, 200],
    );
  });

  test('an upgrade gets one too', async (t) => {
    const server = await startServer(t, "listen(require('http').createServer().on('upgrade', spin))", {
      config,
    });
    assert.equal(
      (await server.get('/', { headers: { connection: 'upgrade', upgrade: 'websocket' } })).status,
      503,
    );
  });

  test('a timer that outlives its request does not hold it in memory', async (t) => {
    const source = `let first;
      listen(require('http').createServer((req, res) => {
        if (first === undefined) { first = new WeakRef(req); setInterval(() => {}, 1000); } else gc();
        res.end(String(first.deref() === undefined));
      }))`;
    const server = await startServer(t, source, { nodeArgs: ['--expose-gc'], config: { timeout: '5s' } });
    await server.get('/');
    await server.get('/');
    assert.equal((await server.get('/')).body, 'true');
  });
});
