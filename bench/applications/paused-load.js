// wrk cannot run for less than a second, so it keeps its connections and is suspended between turns.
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

/** Load from 32 clients that flows only `during` a turn. `stop` fails if any answer was an error. */
function pausedLoad({ port, requests }) {
  const args = ['-t1', '-c32', '-d600s', '--timeout=600s', '-s', 'mix.lua', `http://127.0.0.1:${port}`];
  let wrk;
  return {
    async during(turn) {
      wrk ??= start(args, {
        command: 'wrk',
        cwd: scratch({ 'mix.lua': luaScript(requests) }),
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
