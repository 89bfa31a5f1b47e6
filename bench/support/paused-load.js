// wrk cannot run for less than a second, so it keeps its connections and is suspended between turns.
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { scratch, start } = require('../../test/support/process.js');

const RAMP = 5;

/** A script that sends `requests` round and round. For ASCII, a JSON string is a Lua string too. */
function luaScript(requests) {
  const text = JSON.stringify;
  const calls = requests.map(({ method = 'GET', path, headers, body }) => {
    const all = { ...headers, ...(body && { 'Content-Type': 'application/json' }) };
    const table = Object.entries(all).map(([name, value]) => `[${text(name)}] = ${text(value)}`);
    return `wrk.format(${text(method)}, ${text(path)}, {${table}}, ${body ? text(text(body)) : 'nil'})`;
  });
  return `
    local list, sent = nil, 0
    function init() list = {${calls.join(',\n')}} end
    function request() sent = sent + 1; return list[sent % #list + 1] end`;
}

/** Load that flows only `during` a turn: `route`, or a mix of `requests`. `stop` fails if any answer was an error. */
function pausedLoad({ port, requests, route = '/', clients = 32 }) {
  const args = ['-t1', `-c${clients}`, '-d600s', '--timeout=600s', ...(requests ? ['-s', 'mix.lua'] : [])];
  args.push(`http://127.0.0.1:${port}${route}`);
  let wrk;
  return {
    /** How many requests have gone. wrk makes one `write` call for each, once the last has its answer. */
    sent: () => Number(/syscw: (\d+)/.exec(fs.readFileSync(`/proc/${wrk.child.pid}/io`, 'utf8'))[1]),
    async during(turn) {
      wrk ??= start(args, {
        command: 'wrk',
        cwd: scratch(requests && { 'mix.lua': luaScript(requests) }),
        killAfter: 600_000,
      });
      wrk.child.kill('SIGCONT');
      await sleep(RAMP);
      const ended = wrk.exited.then(({ stderr }) => Promise.reject(new Error(`wrk ended: ${stderr}`)));
      const result = await Promise.race([turn(), ended]);
      wrk.child.kill('SIGSTOP');
      return result;
    },
    async stop() {
      if (!wrk) return;
      wrk.child.kill('SIGCONT');
      // Only a signal that reaches its main thread ends wrk, and the other thread may take the first.
      const interrupts = setInterval(() => wrk.child.kill('SIGINT'), 50);
      const { stdout, stderr } = await wrk.exited;
      clearInterval(interrupts);
      const problem = /Non-2xx.*/.exec(stdout)?.[0] ?? stderr.trim();
      if (problem) throw new Error(`wrk: ${problem}`);
    },
  };
}

module.exports = { pausedLoad };
