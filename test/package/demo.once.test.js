const assert = require('node:assert/strict');
const { test } = require('node:test');
const { ROOT, start } = require('../support/process.js');

test('the demo shows plain Node hang where Parapet answers', async () => {
  const { code, stdout, stderr } = await start(['run', '--silent', 'demo'], {
    command: 'npm',
    cwd: ROOT,
    killAfter: 180_000,
  }).exited;
  assert.equal(code, 0, stdout + stderr);
  assert.equal(stdout.match(/no answer +503/g).length, 4);
  assert.equal(stdout.match(/no answer +200/g).length, 4);
});
