// The clients of the run. Each is one step, which the driver repeats, and throws on a wrong answer.
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { randomUUID } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs/promises');
const http = require('node:http');
const path = require('node:path');
const { promisify } = require('node:util');

const PAGE = 'A public page.\n'.repeat(200);
const PATIENCE = 30_000;
const agent = new http.Agent({ keepAlive: true });

/** Bans go by the header, so a request is from a new client unless it names one. */
async function get({ port }, url, { client = randomUUID(), agent = false } = {}) {
  const signal = AbortSignal.timeout(PATIENCE);
  const sent = http.get({
    host: '127.0.0.1',
    port,
    path: url,
    headers: { 'x-client': client },
    agent,
    signal,
  });
  try {
    const [response] = await once(sent, 'response');
    sent.on('error', (error) => response.destroy(error));
    return { status: response.statusCode, body: Buffer.concat(await response.toArray()).toString() };
  } catch (cause) {
    throw new Error(`${url} gave no answer: ${cause.message}`, { cause });
  }
}

async function expectAnswer(server, url, wanted, options) {
  const { status, body } = await get(server, url, options);
  const right = status === wanted.status && (wanted.body === undefined || body === wanted.body);
  assert.ok(right, `${url} gave ${status}: ${body.slice(0, 600)}`);
}

function job(server, [name, { expect }]) {
  const token = randomUUID();
  return expectAnswer(server, `/job/${name}/${token}`, { status: 200, body: expect(token) }, { agent });
}

const page = (server) => expectAnswer(server, '/static/page.txt', { status: 200, body: PAGE }, { agent });

/** This version of st follows the encoded dots, so only its confinement stands in the way. */
const traversal = (server) => expectAnswer(server, '/static/%2e%2e/private.txt', { status: 403 });

async function stall(server, name, client) {
  const fifo = `fifo-${randomUUID()}`;
  await promisify(execFile)('mkfifo', [fifo], { cwd: server.folder });
  try {
    await expectAnswer(server, `/stall/${name}/${fifo}`, { status: 503 }, { client });
  } finally {
    await fs.unlink(path.join(server.folder, fifo));
  }
}

module.exports = { PAGE, get, job, page, stall, traversal };
