// The longest stall of the loop, and the transfer rate, while a server sends a 128 MB string.
const { once } = require('node:events');
const net = require('node:net');
const { REGISTER } = require('../test/support/process.js');
const { startServer } = require('./support/load.js');
const { compare, recordComparison } = require('./support/measure.js');

const SIDES = { plain: [], parapet: ['--require', REGISTER], control: [] };
const TEXTS = { ASCII: 'a', 'mixed UTF-8': 'aж€é' };
const ROUNDS = 5;

async function download(server) {
  const answers = server.printed.length;
  const start = performance.now();
  const onread = { buffer: Buffer.alloc(2 ** 20), callback: () => true };
  const socket = net.connect({ port: server.port, host: '127.0.0.1', onread });
  socket.write('GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n');
  await once(socket, 'close');
  const rate = socket.bytesRead / 1000 / (performance.now() - start);
  return { rate, ...(await server.until(({ printed }) => printed[answers])) };
}

async function main() {
  for (const [kind, fill] of Object.entries(TEXTS)) {
    const servers = [];
    for (const [side, args] of Object.entries(SIDES)) {
      servers.push([side, await startServer([...args, require.resolve('./long-response-server.js'), fill])]);
    }
    const measure = (figure) =>
      compare(
        Object.fromEntries(
          servers.map(([side, server]) => [side, async () => (await download(server))[figure]]),
        ),
        ROUNDS,
      );
    recordComparison(
      `Longest stall while sending 128 MB of ${kind}`,
      'at most 0.1x',
      'ms',
      await measure('stall'),
    );
    recordComparison(`Transfer rate of 128 MB of ${kind}`, 'at least 0.9x', 'MB/s', await measure('rate'));
    await Promise.all(servers.map(([, server]) => server.stop()));
  }
}

main();
