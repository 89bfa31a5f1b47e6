const assert = require('node:assert/strict');
const http = require('node:http');
const { describe, it } = require('node:test');
const { CLI, runCli, scratch, start } = require('../support/process.js');
const { listening } = require('../support/servers.js');
const { HANDLER, SERVER, WITH_PACKAGES, request, serve, statusOf } = require('./support.js');

const APP = `${HANDLER}
  const { promisify } = require('node:util');
  const busy = (time) => { for (const end = performance.now() + time; performance.now() < end; ); };
  const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
  const express = require('express');
  const users = express.Router().get('/:name', (req, res) => res.end());
  const app = express().use('/users', users);
  app.get('/waits', async (req, res) => res.end(await pause(700)));
  app.post('/reports/:id', express.json(), async (req, res) => {
    await pause(1);
    for (let job = 0; job < 4; job++) await busy(req.body.time / 4);
    res.end();
  });
  app.get('/hash', async (req, res) => res.end(await promisify(require('node:crypto').pbkdf2)('a', 'b', 1e3, 8, 'sha1')));
  app.get('/zip', (req, res) => require('node:zlib').gzip(Buffer.alloc(2e6), () => res.end()));
  app.get('/file', async (req, res) => res.end(await require('node:fs/promises').readFile(__filename)));
  listen(require('node:http').createServer(app));`;

function tune(t, files, ...args) {
  const options = { cwd: scratch(files), env: WITH_PACKAGES };
  const run = start([CLI, 'tune', ...args, '--', process.execPath, 'app.js'], options);
  t.after(() => run.stop('SIGTERM'));
  return listening(t, run);
}

/** The count, median and longest time in the row of `route`. */
function row(table, route) {
  const cells = table
    .split('\n')
    .map((line) => line.trim().split(/ {2,}/))
    .find((cells) => cells[5] === route);
  assert.ok(cells, `${route} in\n${table}`);
  const time = (text) => Number.parseFloat(text) * (text.endsWith('ms') ? 1 : 1000);
  return { count: Number(cells[0]), median: time(cells[1]), longest: time(cells[4]) };
}

describe('parapet tune', { concurrency: 2 }, () => {
  it('shows the spread by route, stops nothing, and suggests limits that work when pasted', async (t) => {
    const config = { timeout: '100ms', routes: { '/unseen': '7s' } };
    const run = await tune(t, { 'app.js': APP, 'parapet.config.json': config });
    const agent = new http.Agent({ keepAlive: true, maxSockets: 2 });
    const post = (server, id, time) => {
      const options = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: `{"time":${time}}`,
      };
      return statusOf(server, `/reports/${id}`, options);
    };
    await Promise.all(Array.from({ length: 100 }, (_, index) => request(run, `/users/u${index}`, { agent })));
    agent.destroy();
    const odd = Array.from({ length: 10 }, (_, index) => `/lost/p${index}`);
    await Promise.all(['/waits', '/hash', '/zip', '/file', ...odd].map((path) => request(run, path)));
    assert.deepEqual(
      [await post(run, 1, 800), await post(run, 2, 20), await post(run, 3, 20)],
      [200, 200, 200],
    );
    const { stdout, code } = await run.stop('SIGINT');
    assert.equal(code, 0);

    const [, callbacks, tasks, advice] = stdout.split('\n\n');
    assert.equal(row(callbacks, 'GET /users/:name').count, 100);
    assert.equal(row(callbacks, 'GET /lost/:id').count, 10);
    assert.ok(row(callbacks, 'GET /waits').longest < 700);
    const reports = row(callbacks, 'POST /reports/:id');
    assert.ok(
      reports.count === 3 && reports.median >= 20 && reports.median < 800 && reports.longest >= 800,
      callbacks,
    );
    assert.match(callbacks, /POST \/reports\/:id +\(too few to judge\)/);
    for (const route of ['GET /hash', 'GET /zip', 'GET /file']) assert.ok(row(tasks, route).count > 0);

    const pasted = advice.slice(advice.indexOf('{'));
    assert.equal(JSON.parse(pasted).routes['/unseen'], '7s');
    assert.match(JSON.parse(pasted).routes['POST /reports/:id'], /^\d+s$/);
    assert.equal(await post(await serve(t, pasted, { source: APP }), 9, 800), 200);
  });

  it('says when it has seen too little, over all cluster workers', async (t) => {
    const source = `${HANDLER}
      const cluster = require('node:cluster');
      if (cluster.isPrimary) for (const _ of [1, 2]) cluster.fork();
      else listen(require('node:http').createServer(handle));`;
    const run = await tune(t, { 'app.js': source });
    await run.until(({ printed }) => printed.length === 2);
    for (const path of ['/', '/', '/', '/"<b>*']) await request(run, path);
    const { stdout } = await run.stop('SIGTERM');
    assert.match(stdout, /Too little traffic to suggest limits: saw 4 requests/);
    assert.doesNotMatch(stdout, /"timeout"|<b>/);
  });

  it('leaves no server behind a shell that passes no signal on', async (t) => {
    const cwd = scratch({
      'app.js': `${SERVER}\nsetTimeout(() => process.exit(console.log('lingered')), 30000);`,
    });
    const run = await listening(
      t,
      start([CLI, 'tune', '--', 'sh', '-c', '"$0" app.js; :', process.execPath], { cwd }),
    );
    await request(run);
    const { stdout } = await run.stop('SIGTERM');
    assert.match(stdout, /saw 1 request,/);
    assert.doesNotMatch(stdout, /lingered/);
  });

  it('ends after --duration, passes an exit code on, and names a mistake', async () => {
    const node = ['--', process.execPath, '-e'];
    const cases = [
      [['--duration', '200ms', ...node, 'setTimeout(() => {}, 50000)'], 0, /saw 0 requests/],
      [[...node, 'process.exit(7)'], 7, /saw 0 requests/],
      [['--duration', '1,5s', ...node, '0'], 2, /Write "1.5s"/],
      [['--', './server.js'], 2, /cannot run ".\/server.js"/],
      [[], 2, /name the command/],
    ];
    for (const [args, code, message] of cases) {
      const run = await runCli(['tune', ...args], { cwd: scratch() });
      assert.equal(run.code, code);
      assert.match(run.stdout + run.stderr, message);
    }
  });
});
