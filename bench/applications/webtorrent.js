// One operation downloads a file of 1 MiB to disk from a seeder in the same process, over loopback.
const assert = require('node:assert/strict');
const { randomBytes } = require('node:crypto');
const { subscribe } = require('node:diagnostics_channel');
const { once } = require('node:events');
const fs = require('node:fs/promises');
const { promisify } = require('node:util');
const { importLibrary } = require('./library.js');

const SIZE = 2 ** 20;

/** No way to find a peer is left on. The client hands `torrentPort` to `listen` as it is. */
const LOOPBACK_ONLY = {
  torrentPort: { host: '127.0.0.1', port: 0 },
  dht: false,
  tracker: false,
  lsd: false,
  utPex: false,
  natUpnp: false,
  natPmp: false,
  webSeeds: false,
  utp: false,
};

module.exports = async () => {
  // Waits for delayed acknowledgements would take most of the time, and hide any overhead.
  for (const side of ['client', 'server'])
    subscribe(`net.${side}.socket`, ({ socket }) => socket.setNoDelay());
  const { default: WebTorrent } = await importLibrary('webtorrent');
  const [seeder, leecher] = [new WebTorrent(LOOPBACK_ONLY), new WebTorrent(LOOPBACK_ONLY)];
  await fs.writeFile('film.bin', randomBytes(SIZE));
  const seeded = seeder.seed('film.bin', { announceList: [], private: true });
  await once(seeded, 'seed');
  async function operation() {
    const torrent = leecher.add(seeded.torrentFile, { path: 'downloads' });
    await once(torrent, 'ready');
    torrent.addPeer(`127.0.0.1:${seeder.torrentPort}`);
    await once(torrent, 'done');
    assert.equal(torrent.downloaded, SIZE);
    await promisify(torrent.destroy).call(torrent, { destroyStore: true });
  }
  return { operation };
};
