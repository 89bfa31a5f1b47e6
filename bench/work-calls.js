// One side of work.bench.js. For each line that names a call, prints the microseconds that the call takes.
const crypto = require('node:crypto');
const readline = require('node:readline');
const zlib = require('node:zlib');
const { promisify } = require('node:util');

const small = Buffer.from(
  JSON.stringify(Array.from({ length: 40 }, (_, id) => ({ id, name: `user ${id}` }))),
);
const packed = zlib.gzipSync(small);
const [key, iv] = [Buffer.alloc(32), Buffer.alloc(12)];
const [gzip, pbkdf2, scrypt] = [zlib.gzip, crypto.pbkdf2, crypto.scrypt].map(promisify);

const CALLS = {
  'SHA-256 of 1 KB': () => crypto.createHash('sha256').update(small).digest(),
  'HMAC of 1 KB': () => crypto.createHmac('sha256', key).update(small).digest(),
  'AES-GCM of 1 KB': () => crypto.createCipheriv('aes-256-gcm', key, iv).update(small),
  'randomBytes(16)': () => crypto.randomBytes(16),
  'subtle.digest of 1 KB': () => crypto.subtle.digest('SHA-256', small),
  'gzipSync of 1 KB': () => zlib.gzipSync(small),
  'gunzipSync of 1 KB': () => zlib.gunzipSync(packed),
  'gzip of 1 KB': () => gzip(small),
  'pbkdf2 of 100,000 rounds, four at once': () =>
    Promise.all([1, 2, 3, 4].map(() => pbkdf2('p', 's', 1e5, 32, 'sha256'))),
  'scrypt with its defaults': () => scrypt('p', 's', 64),
};

function processorTime() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** Processor time is the steadier measure, but only elapsed time shows a loss of parallelism. */
async function time(name) {
  const call = CALLS[name];
  const clock = name.endsWith('at once') ? () => performance.now() * 1000 : processorTime;
  const start = performance.now();
  const before = clock();
  let count = 0;
  do {
    const result = call();
    if (result instanceof Promise) await result;
    count++;
  } while (performance.now() - start < 50);
  return (clock() - before) / count;
}

console.log(JSON.stringify({ names: Object.keys(CALLS) }));
readline
  .createInterface(process.stdin)
  .on('line', async (name) => console.log(JSON.stringify({ time: await time(name) })));
