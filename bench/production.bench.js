// What routes, bans and metrics cost Express, and what a banned client still costs the others.
const assert = require('node:assert/strict');
const net = require('node:net');
const { installTestPackages } = require('../scripts/install-packages.js');
const { WITH_PACKAGES, statusOf } = require('../test/production/support.js');
const { REGISTER, scratch } = require('../test/support/process.js');
const { compareServers, rateOf, startServer } = require('./support/load.js');
const { compare, recordComparison } = require('./support/measure.js');
const { pausedLoad } = require('./support/paused-load.js');

const SERVER = require.resolve('./production-server.js');
const LOAD = { route: '/users/7' };
const HOSTILE = '127.0.0.2';
const CONFIG = {
  routes: { 'POST /reports/*': '10s', '/search': '100ms', '/static/*': '200ms', 'GET /users/:id': '500ms' },
  ban: { after: 3, for: '10m', trustProxy: 1 },
};

const options = { cwd: scratch({ 'parapet.config.json': CONFIG }), env: WITH_PACKAGES };
const plain = [[SERVER], options];
const guarded = [['--require', REGISTER, SERVER], options];

/** Runs `work` while the hostile client sends its next request as soon as the last is refused. */
async function underAttack(port, work) {
  const socket = net.connect({ port, host: '127.0.0.1', localAddress: HOSTILE });
  const send = () => socket.write('GET /search HTTP/1.1\r\nHost: bench\r\n\r\n');
  let refusals = 0;
  socket.on('connect', send).on('data', (reply) => {
    assert.equal(reply.toString('latin1', 9, 12), '429');
    refusals++;
    send();
  });
  const result = await work().finally(() => socket.destroy());
  assert.ok(refusals > 0);
  return result;
}

async function compareUnderAttack() {
  const server = await startServer(...guarded);
  const load = pausedLoad({ port: server.port, ...LOAD });
  try {
    for (let strike = 0; strike < CONFIG.ban.after; strike++) {
      assert.equal(await statusOf(server, '/search', { from: HOSTILE }), 503);
    }
    await rateOf(load, 2000);
    const rate = () => rateOf(load, 100);
    return await compare({ plain: rate, 'with a banned client': () => underAttack(server.port, rate) }, 60);
  } finally {
    await load.stop().finally(() => server.stop());
  }
}

async function main() {
  installTestPackages();
  const overhead = await compareServers({ plain, parapet: guarded }, LOAD);
  recordComparison('Express with routes, bans and metrics', 'at least 0.95x', 'requests/s', overhead);
  const attacked = await compareUnderAttack();
  recordComparison('Other clients, from a ban onward', 'at least 0.95x', 'requests/s', attacked);
}

main();
