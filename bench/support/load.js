// Servers under load from wrk, on loopback only.
const { start } = require('../../test/support/process.js');
const { withPort } = require('../../test/support/servers.js');
const { compare } = require('./measure.js');

/** Starts Node with `args`. The server must print `{"port":N}` on a line once it listens. */
const startServer = (args, options) => withPort(start(args, { killAfter: 900_000, ...options }));

/** Requests a second that `port` answers. Any answer but 2xx or 3xx is an error. */
async function requestRate(port, { route = '/', clients = 32, seconds = 1 } = {}) {
  const args = ['-t1', `-c${clients}`, `-d${seconds}s`, '--timeout=10s', `http://127.0.0.1:${port}${route}`];
  const { stdout, stderr } = await start(args, { command: 'wrk', killAfter: (seconds + 30) * 1000 }).exited;
  const rate = Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)?.[1]);
  if (!(rate > 0) || stdout.includes('Non-2xx')) throw new Error(`wrk failed:\n${stdout}${stderr}`);
  return rate;
}

/**
 * Compares the throughput of servers, each given as `[args, options]` for `startServer`. They stay up
 * and take the load in turns. The control is a second plain process, so it shows how processes differ.
 */
async function compareServers(variants, { rounds = 7, ...load } = {}) {
  const servers = {};
  try {
    for (const [name, variant] of Object.entries({ ...variants, control: variants.plain })) {
      servers[name] = await startServer(...variant);
      await requestRate(servers[name].port, load);
    }
    const runs = Object.entries(servers).map(([name, { port }]) => [name, () => requestRate(port, load)]);
    return await compare(Object.fromEntries(runs), rounds);
  } finally {
    await Promise.all(Object.values(servers).map((server) => server.stop()));
  }
}

module.exports = { compareServers, requestRate, startServer };
