// Round trips over loopback, as in the speed benchmark of ws. One operation echoes text and binary
// messages of three sizes on each of eight connections.
const assert = require('node:assert/strict');
const { randomBytes } = require('node:crypto');
const { once } = require('node:events');
const { WebSocket, WebSocketServer } = require('./library.js').library('ws');

const MESSAGES = [64, 1024, 16_384].flatMap((size) => ['x'.repeat(size), randomBytes(size)]);

async function converse(client) {
  for (const message of MESSAGES) {
    client.send(message);
    const [echo] = await once(client, 'message');
    assert.equal(echo.length, message.length);
  }
}

module.exports = async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  server.on('connection', (peer) => peer.on('message', (data, binary) => peer.send(data, { binary })));
  await once(server, 'listening');
  const clients = Array.from({ length: 8 }, () => new WebSocket(`ws://127.0.0.1:${server.address().port}`));
  await Promise.all(clients.map((client) => once(client, 'open')));
  return { operation: () => Promise.all(clients.map(converse)) };
};
