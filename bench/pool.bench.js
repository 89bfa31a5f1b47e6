// What the guards cost a healthy file call, and that a long run of stalled tasks leaves nothing behind.
const { once } = require('node:events');
const { compare, record, recordComparison } = require('./support/measure.js');
const { runScript, startScript } = require('../test/support/process.js');

/** Runs in a child, which times a batch of one kind of call whenever it is asked to. */
function serveBatches() {
  const fs = require('node:fs');
  const { promisify } = require('node:util');
  const data = Buffer.alloc(65_536, 'x');
  fs.writeFileSync('file', data);
  const fd = fs.openSync('file', 'r+');
  const handle = fs.promises.open('file', 'r+');
  const [read, write, stat, readFile] = [fs.read, fs.write, fs.stat, fs.readFile].map(promisify);
  const calls = {
    'readSync of 64 KiB': () => fs.readSync(fd, data, 0, data.length, 0),
    'read of 64 KiB': () => read(fd, data, 0, data.length, 0),
    'FileHandle.read of 64 KiB': async () => (await handle).read(data, 0, data.length, 0),
    'readFile of 64 KiB': () => readFile('file'),
    'writeSync of 64 KiB': () => fs.writeSync(fd, data, 0, data.length, 0),
    'write of 64 KiB': () => write(fd, data, 0, data.length, 0),
    statSync: () => fs.statSync('file'),
    stat: () => stat('file'),
    'promises.stat': () => fs.promises.stat('file'),
  };
  process.on('message', async (name) => {
    const call = calls[name];
    const began = performance.now();
    let count = 0;
    for (; performance.now() - began < 40; count += 50) {
      if (name.includes('Sync')) for (let step = 0; step < 50; step++) call();
      else for (let step = 0; step < 50; step++) await call();
    }
    process.send(((performance.now() - began) * 1000) / count);
  });
  process.send(Object.keys(calls));
}

async function healthyCalls() {
  const stdio = ['ignore', 'pipe', 'pipe', 'ipc'];
  const runs = ['plain', 'parapet', 'control'].map((name) => [
    name,
    startScript(`(${serveBatches})()`, { plain: name !== 'parapet', stdio, killAfter: 300_000 }),
  ]);
  const [[names]] = await Promise.all(runs.map(([, { child }]) => once(child, 'message')));
  for (const call of names) {
    const time =
      ({ child }) =>
      async () => {
        child.send(call);
        return (await once(child, 'message'))[0];
      };
    const variants = Object.fromEntries(runs.map(([name, run]) => [name, time(run)]));
    await compare(variants, 4);
    recordComparison(`Time of fs ${call}`, 'at most 1.05x', 'µs', await compare(variants, 27));
  }
  await Promise.all(runs.map(([, run]) => run.stop()));
}

/** Runs in a child. Each task has a FIFO of its own, so none is refused early. */
async function stallTasks() {
  const fs = require('node:fs');
  const names = Array.from({ length: 1100 }, (_, index) => `fifo-${index}`);
  require('node:child_process').execFileSync('mkfifo', names);
  const count = (what) => fs.readdirSync(`/proc/self/${what}`).length;
  for (let done = 0; done < names.length; ) {
    const four = names
      .slice(done, done + 4)
      .map((name) => fs.promises.readFile(name).catch(({ code }) => code));
    if ((await Promise.all(four)).some((code) => code !== 'ERR_PARAPET_TIMEOUT'))
      throw new Error('No timeout');
    done += 4;
    if (done % 100 !== 0) continue;
    globalThis.gc();
    const [rss, heap] = [process.memoryUsage().rss / 2 ** 20, process.memoryUsage().heapUsed / 2 ** 20];
    console.log(
      JSON.stringify({ tasks: done - 100, threads: count('task'), descriptors: count('fd'), rss, heap }),
    );
  }
}

async function stalledTasks() {
  const options = { config: { taskTimeout: '10ms', log: 'incidents.log' }, nodeArgs: ['--expose-gc'] };
  const { printed, code, stderr } = await runScript(`(${stallTasks})()`, options);
  if (code !== 0) throw new Error(stderr);
  const change = (key, digits) =>
    `${printed[0][key].toFixed(digits)} to ${printed.at(-1)[key].toFixed(digits)}`;
  const result = `threads ${change('threads')}, descriptors ${change('descriptors')}, heap ${change('heap', 1)} MB, resident ${change('rss', 1)} MB`;
  record('1,000 stalled tasks in a row, after 100 to warm up', 'all stay flat', result, printed);
}

healthyCalls().then(stalledTasks);
