// The check that every test of a place where servers run makes.
const assert = require('node:assert/strict');
const { statusOf } = require('./support.js');

const CONFIG = { timeout: '20s', routes: { '/x': '100ms' } };

/** A stall gets 503, before and after an `await`, and the next request is served. */
async function assertProtected(server) {
  const statuses = [];
  for (const path of ['/x?stall', '/x?stall&later', '/']) statuses.push(await statusOf(server, path));
  assert.deepEqual(statuses, [503, 503, 200], server.stderr);
}

module.exports = { CONFIG, assertProtected };
