// Stalls in the language itself. Each `run` is self-contained, because it runs in a child process.
const { MAJOR } = require('../../support/process.js');

const stalls = {
  'exponential regex': () => /^(a+)+$/.test(`${'a'.repeat(60)}!`),
  'exponential regex on two-byte text': () => /^(€+)+$/.exec(`${'€'.repeat(60)}!`),
  'polynomial regex': () => /\s+$/.test(`${' '.repeat(1e6)}x`),
  'regex with a back-reference': () => /^(a*)*\1b$/.test('a'.repeat(60)),
  'regex with a look-ahead': () => /^(?=(a|aa)+b)/.test('a'.repeat(90)),
  'regex with Unicode classes': () => /^(\p{L}+)+$/u.test(`${'é'.repeat(60)}!`),
  'global replace': () => `${'a'.repeat(60)}!`.replace(/(a+)+$/g, ''),
  'replace with a function': () => `${'a'.repeat(60)}!`.replace(/(a+)+$/g, (match) => match),
  'split by a regex': () => `${'a'.repeat(60)}!`.split(/(a+)+$/),
  matchAll: () => [...`${'a'.repeat(60)}!`.matchAll(/(a+)+$/g)],
  search: () => `${'a'.repeat(60)}!`.search(/(a+)+$/),
  'empty loop': () => {
    for (;;);
  },
  'arithmetic loop': () => {
    let sum = 0;
    for (let i = 0; ; i++) sum = (sum + i * i) % 1e9;
  },
  'allocating loop': () => {
    for (let list = []; ; list = list.length > 1e4 ? [] : list) list.push({ at: list.length });
  },
  'loop that reads the clock': () => {
    while (Date.now() > 0);
  },
  'loop over a set that grows': () => {
    const set = new Set([0]);
    for (const value of set) set.add(value + 1).delete(value);
  },
  'loop with an inlined helper': () => {
    const next = (value) => (value * 31) % 1009;
    for (let value = 1; value > 0; ) value = next(value);
  },
  'loop of slow builtins': () => {
    const list = new Array(3e6).fill(0.5);
    while (!list.includes(1));
  },
  'loop of huge BigInt products': () => {
    const big = 3n ** 300_000n;
    while (big * big > 0n);
  },
  'exponential recursion': () => {
    const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
    fibonacci(90);
  },
  'recursion at the end of the stack': () => {
    const dive = () => {
      try {
        dive();
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        dive();
      }
    };
    dive();
  },
  'sort comparator': () => {
    const weight = (n) => (n < 2 ? n : weight(n - 1) + weight(n - 2));
    Array.from({ length: 1e5 }, (_, i) => (i * 7919) % 1009).sort((a, b) => weight(22) * (a - b));
  },
  'typed array sort comparator': () => {
    const values = Float64Array.from({ length: 1e5 }, (_, i) => (i * 7919) % 1009);
    for (;;) values.toSorted((a, b) => a - b);
  },
  'nested array callbacks': () => {
    const list = Array.from({ length: 1e4 }, (_, i) => i);
    list.forEach((a) => void list.forEach((b) => void list.some((c) => a + b + c < 0)));
  },
  'endless generator': () => {
    function* count() {
      for (let i = 0; ; i++) yield i;
    }
    for (const _ of count());
  },
  'endless iterator in a builtin': () =>
    new Set({ [Symbol.iterator]: () => ({ next: () => ({ value: 1 }) }) }),
  'endless async generator': async () => {
    async function* count() {
      for (let i = 0; ; i++) yield i;
    }
    for await (const _ of count());
  },
  getter: () =>
    ({
      get slow() {
        for (;;);
      },
    }).slow,
  'proxy trap': () =>
    Array.prototype.includes.call(new Proxy({}, { get: (_, key) => (key === 'length' ? 2 ** 50 : 0) }), 1),
  'class field': () =>
    new (class {
      slow = /^(a+)+$/.test(`${'a'.repeat(60)}!`);
    })(),
  'generated code': () => new Function('for (;;);')(),
  'vm context': () => require('node:vm').runInNewContext('for (;;);'),
  'regex in a vm context': () => require('node:vm').runInNewContext('/^(a+)+$/.test("a".repeat(60) + "!")'),
  'WebAssembly loop': () => {
    const bytes = Buffer.from('AGFzbQEAAAABBAFgAAADAgEABwcBA3J1bgAACgkBBwADQAwACws=', 'base64');
    new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.run();
  },
  'Atomics.wait': () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  'Atomics.wait on 64 bits': () => Atomics.wait(new BigInt64Array(new SharedArrayBuffer(8)), 0, 0n, 1e6),
  'JSON.stringify of shared references': () => {
    let tree = {};
    for (let depth = 0; depth < 40; depth++) tree = [tree, tree];
    JSON.stringify(tree);
  },
  'JSON.stringify with a replacer': () => {
    let tree = {};
    for (let depth = 0; depth < 40; depth++) tree = { left: tree, right: tree };
    JSON.stringify(tree, (_, value) => value);
  },
  'JSON.parse with a reviver': () => {
    const text = JSON.stringify(Array.from({ length: 2e4 }, (_, i) => ({ i })));
    for (;;) JSON.parse(text, (_, value) => value);
  },
  'BigInt factorial': () => {
    for (let product = 1n, i = 1n; product > 0n; i++) product *= i;
  },
  'BigInt modular arithmetic': () => {
    for (let value = 3n; ; ) value = (value * value) % (2n ** 521n - 1n);
  },
  'stall after an await': async () => {
    await new Promise(setImmediate);
    for (;;);
  },
  'starvation by await': async () => {
    for (;;) await null;
  },
  'starvation by async recursion': () => {
    const again = async (depth) => (depth > 0 ? (await again(depth - 1)) + (await again(depth - 1)) : 1);
    return again(60);
  },
  'starvation by then': () =>
    new Promise((_, reject) => {
      const again = () => void Promise.resolve().then(again).catch(reject);
      again();
    }),
  'starvation by ticks and awaits in turn': async () => {
    for (;;) await new Promise(process.nextTick);
  },
  'path.resolve in a loop': () => {
    const parts = new Array(1000).fill('a/../b');
    for (;;) require('node:path').resolve(...parts);
  },
  'util.inspect of shared references': () => {
    let tree = {};
    for (let depth = 0; depth < 40; depth++) tree = { left: tree, right: tree };
    require('node:util').inspect(tree, { depth: null });
  },
  'deep equality of large sets': () => {
    const make = () => Array.from({ length: 3e4 }, (_, i) => ({ i }));
    const shuffled = make().map((_, i, list) => list[(i * 7919) % list.length]);
    require('node:util').isDeepStrictEqual(new Set(make()), new Set(shuffled));
  },
  'path.normalize of a long path': () => require('node:path').normalize('ab/cd/../'.repeat(4e6)),
  'querystring.parse without a key limit': () =>
    require('node:querystring').parse('a=%41&'.repeat(6e6), '&', '=', { maxKeys: 0 }),
};

// One native call that never polls.
const reported = {
  'indexOf on a huge array-like': () => Array.prototype.indexOf.call({ length: 2 ** 40 }, 1),
  'one huge BigInt power': () => 7n ** 300_000_000n,
};

// From Node 26 on, V8 stringifies plain data on a path that does not poll.
const outcomeOf = (id) =>
  MAJOR >= 26 && id === 'JSON.stringify of shared references' ? 'reported' : undefined;

module.exports = [
  ...Object.entries(stalls).map(([id, run]) => ({ id, group: 'language', run, outcome: outcomeOf(id) })),
  ...Object.entries(reported).map(([id, run]) => ({ id, group: 'language', run, outcome: 'reported' })),
];
