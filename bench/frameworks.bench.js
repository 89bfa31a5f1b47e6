// Throughput of the smallest server in each framework, where Parapet's share is at its largest.
const { installTestPackages } = require('../scripts/install-packages.js');
const { MAJOR, REGISTER } = require('../test/support/process.js');
const { compareServers } = require('./support/load.js');
const { recordComparison } = require('./support/measure.js');

const SERVER = require.resolve('./servers/hello.js');

async function main() {
  installTestPackages();
  for (const framework of process.argv.length > 2 ? process.argv.slice(2) : ['express', 'fastify', 'koa']) {
    const result = await compareServers({
      plain: [[SERVER, framework]],
      parapet: [['--require', REGISTER, SERVER, framework]],
      'function-timeout': [[SERVER, framework, 'function-timeout']],
    });
    recordComparison(
      `Throughput of ${framework}`,
      `at least ${MAJOR >= 24 ? '0.97' : '0.90'}x`,
      'requests/s',
      result,
    );
  }
}

main();
