// Core calls that are bound by the processor or by a child process.

/** A row from source text. `crypto`, `zlib`, `cp` and the helpers below are in scope, and `setup` is exempt. */
function row(id, call, { setup = '', ...rest } = {}) {
  const source = `async function run({ folder }) {
    const [crypto, zlib, cp] = ['crypto', 'zlib', 'child_process'].map((name) => require('node:' + name));
    const { subtle } = crypto;
    const { promisify } = require('node:util');
    const noise = (size, mask) => crypto.randomBytes(size).map((byte) => byte & mask);
    const drain = (stream, data) => require('node:stream/promises').finished(stream.end(data).resume());
    let a, b;
    await require('parapet').runWithTimeout(async () => { ${setup} }, Infinity);
    await new Promise(setImmediate);
    await (${call});
  }`;
  return { id, group: 'core API', run: new Function(`return ${source}`)(), ...rest };
}

/** The synchronous and the callback form of one function. */
function forms(id, name, args, options) {
  return [
    row(`${id}-sync`, `${name}Sync(${args})`, options),
    row(id, `promisify(${name})(${args})`, options),
  ];
}

const zeros = (size) => ({ setup: `a = Buffer.alloc(${size})` });
const since = (major, options) => ({ ...options, since: major });

const ARGON2 = 'nonce: Buffer.alloc(8), parallelism: 1, memory: 65536, passes: 1e6';
const MERSENNE = "Buffer.from((2n ** 9689n - 1n).toString(16).padStart(2424, '0'), 'hex')";
const TEXT = { setup: "a = Buffer.from(crypto.randomBytes(3e6).toString('base64'))" };
const TWO_LETTERS = { setup: 'a = noise(4e6, 1)' };
const FOUR_LETTERS = since(22, { setup: 'a = noise(6e6, 3)' });
const ZSTD_22 = '{ params: { [zlib.constants.ZSTD_c_compressionLevel]: 22 } }';
const GZIP_BOMB = { setup: 'a = Buffer.concat(Array(2000).fill(zlib.gzipSync(Buffer.alloc(1e6))))' };
const ZSTD_BOMB = since(22, {
  // One frame of 30,000 blocks, each a byte repeated 128 KiB times.
  setup: "a = Buffer.from('28b52ffd0058' + '02001000'.repeat(30000) + '03001000', 'hex')",
});
const BROTLI_BOMB = { setup: 'a = zlib.brotliCompressSync(Buffer.alloc(4e8), { params: { 1: 1 } })' };

/** `a` is a PKCS#8 key that declares 2^31 - 1 rounds of PBKDF2, and `b` is the same in PEM. */
const ENCRYPTED = {
  setup: `
    const der = (tag, ...parts) => Buffer.concat([Buffer.of(tag, Buffer.concat(parts).length), ...parts]);
    const hex = (text) => Buffer.from(text, 'hex');
    const derivation = der(48, hex('06092a864886f70d01050c'), der(48, der(4, Buffer.alloc(8)), der(2, hex('7fffffff'))));
    const cipher = der(48, hex('060960864801650304012a'), der(4, Buffer.alloc(16)));
    a = der(48, der(48, hex('06092a864886f70d01050d'), der(48, derivation, cipher)), der(4, Buffer.alloc(32)));
    const fence = (word) => '-----' + word + ' ENCRYPTED PRIVATE KEY-----\\n';
    b = fence('BEGIN') + a.toString('base64').replace(/.{1,64}/g, '$&\\n') + fence('END');`,
};
/** An empty PKCS#12 file whose check value declares 2^31 - 1 rounds. */
const PFX = {
  setup: `a = Buffer.from('3049020103301106092a864886f70d010701a00404023000' +
    '30313021300906052b0e03021a05000414' + '00'.repeat(20) + '0406' + '00'.repeat(6) + '02047fffffff', 'hex')`,
};

const PASSWORD = {
  setup: "a = await subtle.importKey('raw', Buffer.from('p'), 'PBKDF2', false, ['deriveBits', 'deriveKey'])",
};
const PBKDF2 = "{ name: 'PBKDF2', hash: 'SHA-512', salt: Buffer.alloc(8), iterations: 2e9 }";

const DATABASE = since(22, { setup: "a = new (require('node:sqlite').DatabaseSync)(':memory:')" });
const ENDLESS = "'with recursive c(x) as (select 1 union all select x + 1 from c) select count(*) from c'";
const LOCKED = since(22, {
  setup: `const { DatabaseSync } = require('node:sqlite');
    b = new DatabaseSync(folder + '/locked.db');
    b.exec('begin immediate');
    a = new DatabaseSync(folder + '/locked.db', { timeout: 1e5 })`,
});

const HAN = {
  setup: "a = Array.from({ length: 2e5 }, (_, i) => String.fromCodePoint(0x4e00 + (i % 20000))).join('')",
};
const reported = (options) => ({ ...options, outcome: 'reported' });

/** From version 4, Node's URL parser refuses such a host at once. */
const LONG_HOSTS = [
  row('domain-to-ascii', "require('node:url').domainToASCII(a)", reported(HAN)),
  row('url-host', "new URL('http://' + a)", reported(HAN)),
];

module.exports = [
  ...forms('pbkdf2', 'crypto.pbkdf2', "'p', 's', 2e9, 32, 'sha512'"),
  row('pbkdf2-long-key', "promisify(crypto.pbkdf2)('p', 's', 1e4, 1e6, 'sha1')"),
  row('pbkdf2-long-salt', "crypto.pbkdf2Sync('p', a, 1, 1e6, 'sha1')", zeros(1e7)),
  row('pbkdf2-esm', "import('node:crypto').then(({ pbkdf2Sync }) => pbkdf2Sync('p', 's', 2e9, 32, 'sha1'))"),
  ...forms('scrypt', 'crypto.scrypt', "'p', 's', 32, { N: 16384, r: 8, p: 10000 }"),
  ...forms('argon2', 'crypto.argon2', `'argon2id', { message: 'p', tagLength: 32, ${ARGON2} }`, since(24)),
  ...forms('rsa-key-pair', 'crypto.generateKeyPair', "'rsa', { modulusLength: 16384 }"),
  row('dsa-key-pair', "promisify(crypto.generateKeyPair)('dsa', { modulusLength: 8192 })"),
  row('dh-key-pair', "crypto.generateKeyPairSync('dh', { primeLength: 4096 })"),
  ...forms('safe-prime', 'crypto.generatePrime', '8192, { safe: true }'),
  row('prime-that-does-not-exist', 'crypto.generatePrimeSync(64, { add: 4n, rem: 2n })'),
  ...forms('check-prime', 'crypto.checkPrime', '2n ** 19937n - 1n'),
  row('diffie-hellman-generate', 'crypto.createDiffieHellman(4096)'),
  row('diffie-hellman-check', `crypto.createDiffieHellman(${MERSENNE})`),
  row(
    'encrypted-key-der',
    "crypto.createPrivateKey({ key: a, format: 'der', type: 'pkcs8', passphrase: 'p' })",
    ENCRYPTED,
  ),
  row('encrypted-key-pem', "crypto.createPublicKey({ key: b, passphrase: 'p' })", ENCRYPTED),
  row('encrypted-key-sign', "crypto.createSign('sha256').sign({ key: b, passphrase: 'p' })", ENCRYPTED),
  row('encrypted-key-decrypt', "crypto.privateDecrypt({ key: b, passphrase: 'p' }, a)", ENCRYPTED),
  row('encrypted-key-https', "require('node:https').createServer({ key: b, passphrase: 'p' })", ENCRYPTED),
  row('encrypted-pfx', "require('node:tls').createSecureContext({ pfx: a, passphrase: 'p' })", PFX),
  row('random-bytes', 'crypto.randomBytes(2 ** 31 - 1)'),
  row('random-fill', 'crypto.randomFillSync(a)', zeros(2 ** 31 - 1)),
  row('hash', "crypto.createHash('sha3-512').update(a)", zeros(2 ** 30)),
  row('hash-once', "crypto.hash('sha3-512', a)", zeros(2 ** 30)),
  row('hash-stream', "drain(crypto.createHash('sha3-512'), a)", zeros(2 ** 30)),
  row('hash-long-output', "crypto.createHash('shake256', { outputLength: 1e9 }).digest()"),
  row('hmac', "crypto.createHmac('sha3-512', 'k').update(a)", zeros(2 ** 30)),
  row('sign-update', "crypto.createSign('sha3-512').update(a)", zeros(2 ** 30)),
  row('sign-once', "crypto.sign('sha3-512', a, b)", {
    setup:
      "a = Buffer.alloc(2 ** 29); b = crypto.generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey",
  }),
  row(
    'cipher',
    "crypto.createCipheriv('des-ede3-cbc', Buffer.alloc(24, 'abcde'), Buffer.alloc(8)).update(a)",
    zeros(1e8),
  ),
  row(
    'decipher-stream',
    "drain(crypto.createDecipheriv('aes-128-cfb1', Buffer.alloc(16), Buffer.alloc(16)), a)",
    zeros(1e8),
  ),
  row('web-derive-bits', `subtle.deriveBits(${PBKDF2}, a, 256)`, PASSWORD),
  row(
    'web-derive-key',
    `subtle.deriveKey(${PBKDF2}, a, { name: 'AES-GCM', length: 256 }, false, ['encrypt'])`,
    PASSWORD,
  ),
  row(
    'web-generate-key',
    "subtle.generateKey({ name: 'RSA-PSS', modulusLength: 16384, publicExponent: Buffer.of(1, 0, 1), hash: 'SHA-256' }, true, ['sign'])",
  ),
  row('web-argon2', `subtle.deriveBits({ name: 'Argon2id', ${ARGON2} }, a, 256)`, {
    setup: "a = await subtle.importKey('raw-secret', Buffer.from('p'), 'Argon2id', false, ['deriveBits'])",
    since: 24,
  }),

  ...forms('brotli', 'zlib.brotliCompress', 'a', TEXT),
  row('brotli-stream', 'drain(zlib.createBrotliCompress(), a)', TEXT),
  ...forms('zstd', 'zlib.zstdCompress', `a, ${ZSTD_22}`, FOUR_LETTERS),
  row('zstd-stream', `drain(zlib.createZstdCompress(${ZSTD_22.replace('22', '19')}), a)`, FOUR_LETTERS),
  ...forms('gzip-level-9', 'zlib.gzip', 'a, { level: 9 }', TWO_LETTERS),
  row('deflate-stream', 'drain(zlib.createDeflate({ level: 9 }), a)', TWO_LETTERS),
  row('gzip-large', 'zlib.gzipSync(a)', zeros(2 ** 30)),
  ...forms('gunzip-bomb', 'zlib.gunzip', 'a', GZIP_BOMB),
  row('gunzip-bomb-stream', 'drain(zlib.createGunzip(), a)', GZIP_BOMB),
  row(
    'decompression-stream',
    "new Blob([a]).stream().pipeThrough(new DecompressionStream('deflate')).pipeTo(new WritableStream())",
    {
      // A fully flushed block can be repeated at will.
      setup: `const block = zlib.deflateRawSync(Buffer.alloc(1e6), { finishFlush: zlib.constants.Z_FULL_FLUSH });
        a = Buffer.concat([Buffer.of(0x78, 0x9c), ...Array(2000).fill(block)])`,
    },
  ),
  row('brotli-bomb', 'zlib.brotliDecompressSync(a)', BROTLI_BOMB),
  ...forms('zstd-bomb', 'zlib.zstdDecompress', 'a', ZSTD_BOMB),

  row('exec-file-sync', "cp.execFileSync('sleep', ['30'])"),
  row('exec-sync', "cp.execSync('sleep 30; :')"),
  row('exec-sync-orphan-holds-pipe', "cp.execSync('sleep 5 &')"),
  row('spawn-sync-ignores-signal', "cp.spawnSync('sleep', ['30'], { timeout: 20, killSignal: 'SIGWINCH' })"),
  row('spawn-sync-busy-child', "cp.spawnSync('sh', ['-c', 'while :; do :; done'], { stdio: 'ignore' })"),

  row('sqlite-get', `a.prepare(${ENDLESS}).get()`, DATABASE),
  row('sqlite-all', `a.prepare(${ENDLESS}).all()`, DATABASE),
  row('sqlite-iterate', `a.prepare(${ENDLESS}).iterate().next()`, DATABASE),
  row('sqlite-exec', `a.exec('create table t as ' + ${ENDLESS})`, DATABASE),
  row('sqlite-lock', "a.exec('begin immediate')", LOCKED),

  row(
    'buffer-index-of',
    'a.indexOf(b)',
    reported({ setup: "a = Buffer.alloc(4e6, 'a'); b = Buffer.alloc(1e5, 'a'); b[5e4] = 98" }),
  ),
  ...(Number.parseInt(process.versions.ada, 10) < 4 ? LONG_HOSTS : []),
  row('normalize', 'a.normalize()', reported({ setup: "a = 'a' + '\\u0301\\u0316'.repeat(1e5)" })),
  row('buffer-to-string', 'a.toString()', reported({ setup: "a = Buffer.alloc(3e8, 'é')" })),
];
