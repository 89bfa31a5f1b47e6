// Healthy work. Each job turns a token into an answer, which the driver also works out for itself.
const crypto = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs/promises');
const { promisify } = require('node:util');
const { Worker } = require('node:worker_threads');
const zlib = require('node:zlib');

const KEY = ['salt', 100, 16, 'sha256'];
const same = (token) => token;

const WORKER = `
  const { parentPort, workerData } = require('node:worker_threads');
  require('node:fs').readFile('public/page.txt', (error) => {
    if (error) throw error;
    parentPort.postMessage(workerData.token);
    if (workerData.stays) setInterval(() => require('node:fs').stat('public', () => {}), 1);
  });`;

async function askWorker(token, stays) {
  const worker = new Worker(WORKER, { eval: true, workerData: { token, stays } });
  const [[answer]] = await Promise.all([
    once(worker, 'message').finally(() => stays && worker.terminate()),
    once(worker, 'exit'),
  ]);
  return answer;
}

const quick = {
  compute: {
    run: (token) => JSON.parse(JSON.stringify({ token })).token.replace(/-/g, '+'),
    expect: (token) => token.split('-').join('+'),
  },
  file: {
    async run(token) {
      await fs.writeFile(`${token}.txt`, token);
      return fs.readFile(`${token}.txt`, 'utf8').finally(() => fs.unlink(`${token}.txt`));
    },
    expect: same,
  },
  zlib: { run: async (token) => promisify(zlib.gunzip)(await promisify(zlib.gzip)(token)), expect: same },
  crypto: {
    run: async (token) => (await promisify(crypto.pbkdf2)(token, ...KEY)).toString('hex'),
    expect: (token) => crypto.pbkdf2Sync(token, ...KEY).toString('hex'),
  },
};

const inWorkers = {
  'worker-that-ends': { run: (token) => askWorker(token, false), expect: same },
  'worker-that-is-terminated': { run: (token) => askWorker(token, true), expect: same },
};

module.exports = { inWorkers, quick };
