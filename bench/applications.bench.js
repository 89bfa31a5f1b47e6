// Table 3 of the Node.cure paper on today's versions. Each application runs in four long-lived
// processes that take short turns, so that all four see the same machine. Arguments choose some rows.
const { once } = require('node:events');
const { installPackages } = require('../scripts/install-packages.js');
const { REGISTER, scratch, start } = require('../test/support/process.js');
const { PACKAGES } = require('./applications/library.js');
const { compare, record } = require('./support/measure.js');
const { pausedLoad } = require('./support/paused-load.js');

const TURN = 100;
const WARM_UP_ROUNDS = 10;
const ROUNDS = 28;
const GOAL = 'at most 1.03x lazy';

/** By the name of the file in applications/, which is that of the package too. */
const TITLES = {
  lokijs: 'LokiJS',
  booking: 'Booking service',
  webtorrent: 'WebTorrent',
  ws: 'ws',
  three: 'three',
  express: 'Express',
  koa: 'Koa',
  restify: 'Restify',
  sails: 'Sails',
  fastify: 'Fastify',
};
const WATCHDOGS = { plain: undefined, lazy: 'lazy', precise: 'precise', control: undefined };

function launch(name, watchdog) {
  const preload = watchdog ? ['--require', REGISTER] : [];
  return start([...preload, require.resolve('./applications/run.js'), name], {
    cwd: scratch(),
    env: { NODE_ENV: 'production', PARAPET_WATCHDOG: watchdog, PARAPET_STRICT: 'true' },
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    killAfter: 600_000,
  });
}

/** Gives a function for the next message of `app`, which fails if the process ends instead. */
function inbox(app, variant) {
  const ended = app.exited.then(({ stderr, code, signal }) => {
    const cause = /^.*Error.*: .*$/m.exec(stderr)?.[0] ?? stderr.trim();
    return { failure: `the ${variant} process ended with ${signal ?? code}: ${cause}` };
  });
  return async () => {
    const { failure, 0: message } = await Promise.race([once(app.child, 'message'), ended]);
    if (failure) throw new Error(failure);
    return message;
  };
}

/** Starts one process, and gives a function that has it work for a turn. */
async function contender(name, variant, running) {
  const app = launch(name, WATCHDOGS[variant]);
  running.apps.push(app);
  const next = inbox(app, variant);
  const server = await next();
  const load = server.port ? pausedLoad(server) : undefined;
  if (load) running.loads.push(load);
  const turn = () => {
    app.child.send(TURN, () => {});
    return next();
  };
  return load ? () => load.during(turn) : turn;
}

/** Compares the elapsed time of one operation, and its CPU time over all threads in the same turns. */
async function measure(name) {
  const running = { apps: [], loads: [] };
  const each = (make) => Object.fromEntries(Object.keys(WATCHDOGS).map((key) => [key, make(key)]));
  try {
    const turns = {};
    for (const variant of Object.keys(WATCHDOGS)) turns[variant] = await contender(name, variant, running);
    await compare(
      each((variant) => async () => (await turns[variant]()).elapsed),
      WARM_UP_ROUNDS,
    );
    const cpuTimes = each(() => []);
    const timed = (variant) => async () => {
      const { elapsed, cpu } = await turns[variant]();
      cpuTimes[variant].push(cpu);
      return elapsed;
    };
    const elapsed = await compare(each(timed), ROUNDS);
    const cpu = await compare(
      each((variant) => () => cpuTimes[variant].shift()),
      ROUNDS,
    );
    return { elapsed, cpu };
  } finally {
    const stop = (parts) => Promise.all(parts.map((part) => part.stop()));
    await stop(running.loads).finally(() => stop(running.apps));
  }
}

function ratios({ plain: _, ...others }) {
  return Object.entries(others)
    .map(([variant, { ratio }]) => `${variant} ${ratio.toFixed(2)}x`)
    .join(', ');
}

async function main() {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TITLES);
  const unknown = names.find((name) => !Object.hasOwn(TITLES, name));
  if (unknown) throw new Error(`No application "${unknown}". Choose from ${Object.keys(TITLES).join(', ')}.`);
  installPackages(PACKAGES);
  const { dependencies } = require(`${PACKAGES}/package.json`);
  for (const name of names) {
    const application = [TITLES[name], dependencies[name]].filter(Boolean).join(' ');
    const title = `Overhead on ${application}`;
    try {
      const { elapsed, cpu } = await measure(name);
      const base = `plain ${Number(elapsed.plain.figure.toPrecision(3)).toLocaleString('en')} µs`;
      const result = `${ratios(elapsed)}, ${base}; CPU time: ${ratios(cpu)}`;
      record(title, GOAL, result, { application, elapsed, cpu });
    } catch (error) {
      record(title, GOAL, `not measured: ${error.message}`);
      process.exitCode = 1;
    }
  }
}

main();
