// Parapet under the tools and restrictions that surround a server.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { describe, it } = require('node:test');
const { REGISTER, packages, scratch, start } = require('../support/process.js');
const { listening } = require('../support/servers.js');
const { CONFIG, assertProtected } = require('./hosts.js');
const { HANDLER, SERVER, copyOfParapet, eventually, incidentOf, statusOf } = require('./support.js');

const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
const tool = (file) => path.join(packages('production'), file);

describe('Parapet fits', { concurrency: 2 }, () => {
  for (const mode of ['fork', 'cluster']) {
    it(`pm2 in ${mode} mode, with the folder and environment of the application`, async (t) => {
      const app = { script: 'app.js', cwd: 'app', exec_mode: mode, instances: mode === 'fork' ? 1 : 2 };
      const cwd = scratch({
        'app/app.js': SERVER,
        'app/parapet.config.json': { ...CONFIG, ban: { after: 9 } },
        'pm2.json': { apps: [{ ...app, node_args: ['--require', REGISTER], env: { PARAPET_LOG: 'log' } }] },
      });
      // Without these two, pm2 asks its maker's server for the latest version.
      const offline = { PM2_DISCRETE_MODE: 'true', PM2_DISABLE_VERSION_CHECK: 'true' };
      const env = { ...offline, PM2_HOME: path.join(cwd, 'pm2') };
      const pm2 = start([tool('pm2/bin/pm2-runtime'), '--raw', 'pm2.json'], { cwd, env });
      t.after(() => pm2.stop('SIGINT'));
      await pm2.until(({ printed }) => printed.length === app.instances);
      await assertProtected(pm2.printed[0]);
      const log = () => fs.readFileSync(path.join(cwd, 'app/log'), 'utf8');
      await eventually(() => log().match(/"kind":"callback"/g)?.length === 2);
      assert.equal(new Set(log().match(/"pid":\d+/g)).size, app.instances);
      assert.equal(pm2.printed.length, app.instances);
    });
  }

  it('c8, whose coverage shows the catch that ran', async () => {
    const source = [
      'function spin() { for (;;); }',
      'setImmediate(() => {',
      '  try {',
      '    spin();',
      '  } catch (error) {',
      '    console.log(error.code);',
      '  }',
      '});',
      'function unused() {',
      '  return 1;',
      '}',
    ].join('\n');
    const cwd = scratch({ 'app.js': source, 'parapet.config.json': { timeout: '300ms' } });
    const args = [
      tool('c8/bin/c8.js'),
      '--reporter=lcovonly',
      process.execPath,
      '--require',
      REGISTER,
      'app.js',
    ];
    const { stdout, stderr, code } = await start(args, { cwd }).exited;
    assert.deepEqual([code, stdout], [0, 'ERR_PARAPET_TIMEOUT\n'], stderr);
    const coverage = fs.readFileSync(path.join(cwd, 'coverage/lcov.info'), 'utf8');
    assert.deepEqual(coverage.match(/(?<=^DA:)\d+(?=,0$)/gm), ['9', '10', '11']);
  });

  it('a user who is not root, in a directory that is read-only', async (t) => {
    const source = `${HANDLER}
      const fs = require('node:fs');
      try { fs.writeFileSync('probe', ''); } catch ({ code }) { console.log(JSON.stringify({ code, uid: process.getuid() })); }
      listen(require('node:http').createServer((req, res) => {
        if (req.url !== '/hash') return handle(req, res);
        require('node:crypto').pbkdf2('a', 'b', 2e9, 64, 'sha512', (error) => res.writeHead(error?.status ?? 200).end());
      }));`;
    const config = { ...CONFIG, taskTimeout: '1s', strict: true, log: 'incidents.jsonl', ban: { after: 4 } };
    const cwd = scratch({ 'app.js': source, 'parapet.config.json': config });
    fs.unlinkSync(path.join(cwd, 'node_modules/parapet'));
    fs.symlinkSync(copyOfParapet(), path.join(cwd, 'node_modules/parapet'));
    fs.chmodSync(cwd, 0o555);
    t.after(() => fs.chmodSync(cwd, 0o755));
    const env = { HOME: cwd, TMPDIR: cwd };
    const server = await listening(
      t,
      start(['--require', 'parapet/register', 'app.js'], { cwd, env, ...NOBODY }),
    );
    assert.equal(server.printed[0].code, 'EACCES');
    assert.notEqual(server.printed[0].uid, 0);
    await assertProtected(server);
    assert.equal(await statusOf(server, '/hash'), 503);
    assert.equal((await incidentOf(server, 'timeout')).request.path, '/x');
  });
});
