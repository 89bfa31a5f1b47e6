const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { runCli } = require('../support/process.js');
const { fixture, project, run } = require('./support.js');

const NAMES =
  'express fastify ejs axios undici ws fs-extra glob tar chokidar pino execa dotenv bufferutil'.split(' ');

test('well-known packages work as on plain Node under the grants learned for them', async () => {
  const files = {
    'package.json': { dependencies: Object.fromEntries(NAMES.map((name) => [name, '*'])) },
    'app.js': fixture('real-app.js'),
    'views/page.ejs': '<%- include("part") %> <%= name %>',
    'views/part.ejs': 'hello',
    '.env': 'FROM_FILE=file\nGIVEN=file\n',
  };
  const env = { GIVEN: 'given-value', PARAPET_TIMEOUT: '60s' };
  const folder = project(files, NAMES);
  const [plain, learned] = await Promise.all([
    run(project(files, NAMES), { plain: true, env }),
    runCli(['policy', 'learn', '--', process.execPath, 'app.js'], { cwd: folder, env }),
  ]);
  assert.equal(learned.code, 0, learned.stderr);
  assert.deepEqual(
    plain.printed.map(({ name }) => name),
    NAMES,
  );

  const enforced = await run(folder, { env });
  assert.deepEqual(
    enforced.denied.map(({ message }) => message),
    [],
  );
  assert.deepEqual(enforced.printed, plain.printed);

  const text = fs.readFileSync(path.join(folder, 'parapet.config.json'), 'utf8');
  const { packages } = JSON.parse(text);
  assert.deepEqual(Object.keys(packages), NAMES.toSorted());
  assert.deepEqual(packages.dotenv.fs.read, ['./.env']);
  assert.deepEqual(
    [packages.execa.run, packages.bufferutil.addons, packages.pino.workers],
    [['cat', 'printenv'], true, true],
  );
  assert.doesNotMatch(text, /given-value|private|"\."/);
});
