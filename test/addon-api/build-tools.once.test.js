// The one line that finds the headers, in real builds of a project whose path has a space.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { ROOT, scratch, needsTool } = require('../support/process.js');
const { nodeGyp, succeed } = require('./build.js');

/** The example, with the parts of the package that an addon's build uses installed beside it. */
function project() {
  const folder = path.join(scratch(), 'my project');
  fs.cpSync(path.join(ROOT, 'examples/safe-addon'), folder, {
    recursive: true,
    filter: (file) => path.basename(file) !== 'build',
  });
  for (const name of ['package.json', 'dist/include.js', 'include']) {
    fs.cpSync(path.join(ROOT, name), path.join(folder, 'node_modules/parapet', name), { recursive: true });
  }
  return folder;
}

test('parapet/include is the folder of the headers', () => {
  assert.equal(path.resolve(require('parapet/include')), path.join(ROOT, 'include'));
});

test('node-gyp builds both forms', async () => {
  const folder = project();
  await nodeGyp(folder, 'rebuild');
  for (const name of ['safe_napi', 'safe_v8']) {
    assert.equal(require(path.join(folder, `build/Release/${name}.node`)).repeat('a'), 'aa');
  }
});

test('CMake builds the Node-API form', needsTool('cmake'), async () => {
  const folder = project();
  const output = path.join(folder, 'build');
  await succeed('cmake', ['-S', folder, '-B', output]);
  await succeed('cmake', ['--build', output]);
  assert.equal(require(path.join(output, 'safe_napi.node')).repeat('a'), 'aa');
});
