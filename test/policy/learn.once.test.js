const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { describe, test } = require('node:test');
const { runCli } = require('../support/process.js');
const { library, project, run } = require('./support.js');

function make(app, files = {}) {
  return project({
    ...library(
      'doer',
      `module.exports = { fs: require('fs'), net: require('net'), child: require('child_process'), env: process.env };`,
    ),
    ...library('idle', ''),
    'package.json': {
      scripts: { test: 'node app.js' },
      dependencies: { doer: '1', idle: '1', parapet: '1' },
    },
    'app.js': `const { fs, net, child, env } = require('doer'); ${app}`,
    ...files,
  });
}

const policy = (folder, ...args) => runCli(['policy', ...args], { cwd: folder, env: { SECRET: 'hunter2' } });
const NODE = ['--', process.execPath, 'app.js'];
const configOf = (folder) => fs.readFileSync(path.join(folder, 'parapet.config.json'), 'utf8');

describe('parapet policy', { concurrency: 2 }, () => {
  test('learn writes short, sorted grants from npm test and its children', async () => {
    const folder = make(
      `fs.readFileSync('public/a.txt'); fs.readFileSync('package.json'); fs.readdirSync('.'); env.SECRET; env.ABSENT;
      for (const name of 'abcd') fs.mkdirSync('out/' + name + '/deep', { recursive: true });
      const made = fs.mkdtempSync(require('os').tmpdir() + '/doer-'); fs.writeFileSync(made + '/x', ''); fs.rmSync(made, { recursive: true });
      const server = net.createServer().listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1', () => process.exit()));
      require('child_process').execFileSync(process.execPath, ['child.js']);`,
      { 'child.js': `require('doer').child.execSync('true && pwd')` },
    );
    const { code, stdout } = await policy(folder, 'learn', '--', 'npm', 'test');
    assert.equal(code, 0);
    assert.match(stdout, /Never loaded, so nothing is known of: idle/);
    const doer = {
      env: ['ABSENT', 'SECRET'],
      fs: { list: ['.'], read: ['./package.json', './public'], write: ['$TMPDIR/doer-*', './out'] },
      listen: ['127.0.0.1:0'],
      net: ['127.0.0.1:*'],
      run: ['pwd', 'true'],
    };
    assert.equal(JSON.stringify(JSON.parse(configOf(folder))), JSON.stringify({ packages: { doer } }));
    assert.deepEqual((await run(folder)).denied, []);
  });

  test('learn keeps what was written by hand, in any encoding, and a second run changes nothing', async () => {
    const written =
      '{\r\n\t// mine\r\n\t"timeout": "20s",\r\n\t"packages": { "doer": { "fs": { "read": ["./unused", /* why */ "./public",] } } },\r\n}\r\n';
    const folder = make(`fs.readFileSync('public/a.txt'); fs.readFileSync('private/marker.txt');`, {
      'parapet.config.json': Buffer.from(`\uFEFF${written}`, 'utf16le'),
    });
    assert.equal((await policy(folder, 'learn', 'doer', ...NODE)).code, 0);
    const text = configOf(folder);
    for (const kept of ['// mine\r\n', '/* why */', '"20s"', '"./unused"', '"./private"'])
      assert.ok(text.includes(kept), text);
    assert.equal((await policy(folder, 'learn', ...NODE)).code, 0);
    assert.equal(configOf(folder), text);
  });

  test('learn never grants the whole project', async () => {
    const folder = make(`fs.closeSync(fs.openSync('.')); fs.writeFileSync('made.txt', '');`);
    assert.match((await policy(folder, 'learn', ...NODE)).stdout, /doer needs to read all of /);
    assert.deepEqual(JSON.parse(configOf(folder)).packages.doer, { fs: { write: ['./made.txt'] } });
  });

  test('diff fails only when a package needs more, and changes nothing', async () => {
    const config = { 'parapet.config.json': { packages: { doer: { fs: { read: ['./public'] } } } } };
    assert.equal((await policy(make(`fs.readFileSync('public/a.txt')`, config), 'diff', ...NODE)).code, 0);
    const folder = make(`fs.readFileSync('private/marker.txt')`, config);
    const before = configOf(folder);
    const { code, stdout } = await policy(folder, 'diff', ...NODE);
    assert.deepEqual([code, configOf(folder)], [1, before]);
    assert.match(stdout, /^\+ packages\.doer\.fs\.read: "\.\/private"$/m);
  });

  test('a failed command, a missing package or bad usage writes nothing', async () => {
    const folder = make('process.exit(3)');
    const cases = [
      [['learn', ...NODE], 3, /failed with exit code 3/],
      [['learn', 'absent', ...NODE], 2, /"absent" is not installed/],
      [['learn', '--', 'true'], 2, /loaded none of doer, idle/],
      [['learn', '--', './no-such-command'], 2, /cannot run/],
      [['diff', ...NODE], 2, /cannot read .*parapet\.config\.json/],
      [['learn'], 2, /after "--"/],
      [[], 2, /"learn" or "diff"/],
    ];
    for (const [args, expected, message] of cases) {
      const { code, stderr } = await policy(folder, ...args);
      assert.equal(code, expected, stderr);
      assert.match(stderr, message);
    }
    assert.equal(fs.existsSync(path.join(folder, 'parapet.config.json')), false);
  });
});
