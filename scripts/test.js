// Runs the tests on this Node.
//   FOLDER...      only those under these folders of test/
//   --every-node   leave out *.once.test.js, which do not depend on Node's version
const fs = require('node:fs');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { installTestPackages } = require('./install-packages.js');
const { runTests } = require('./run-tests.js');

const root = path.join(__dirname, '../test');
const { values, positionals } = parseArgs({
  options: { 'every-node': { type: 'boolean' } },
  allowPositionals: true,
});

const folders =
  positionals.length > 0 ? positionals : fs.readdirSync(root).filter((name) => name !== 'packages');
const files = folders
  .flatMap((folder) => fs.readdirSync(path.join(root, folder)).map((name) => path.join(root, folder, name)))
  .filter((file) => file.endsWith('.test.js') && !(values['every-node'] && file.endsWith('.once.test.js')));

installTestPackages();
// Tools that the tests start, such as npm, must run on this Node too.
const PATH = [path.dirname(process.execPath), process.env.PATH].join(path.delimiter);
process.exitCode = runTests(files, { env: { ...process.env, PATH } }) ? 0 : 1;
