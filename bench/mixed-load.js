// Ten minutes of healthy requests beside every kind of trouble. An argument gives another number of seconds.
// It exits 1 if an answer is wrong, or if memory, threads or descriptors grow.
const path = require('node:path');
const { installPackages, installTestPackages } = require('../scripts/install-packages.js');
const hungMount = require('../test/suite/fixtures/hung-mount.js');
const silentResolver = require('../test/suite/fixtures/silent-resolver.js');
const { start } = require('../test/support/process.js');
const { record } = require('./support/measure.js');

const SECONDS = { usual: 600, least: 30, most: 86_400 };

/** The command of the run, inside the namespaces of each fixture that this machine can make. */
async function commandFor(seconds) {
  const fixtures = Object.entries({ mount: hungMount, resolver: silentResolver });
  const usable = fixtures.filter(([, fixture]) => fixture.available() === true);
  const gaps = fixtures.map(([, fixture]) => fixture.available()).filter((verdict) => verdict !== true);
  let words = [
    process.execPath,
    require.resolve('./mixed-load/drive.js'),
    seconds,
    ...usable.map(([name]) => name),
  ];
  for (const [, fixture] of usable) words = (await fixture.prepare()).wrap(words);
  return { words, gaps };
}

async function main() {
  const seconds = Number(process.argv[2] ?? SECONDS.usual);
  if (!(seconds >= SECONDS.least && seconds <= SECONDS.most) || process.argv.length > 3) {
    console.error(`Usage: node bench/mixed-load.js [SECONDS], from ${SECONDS.least} to ${SECONDS.most}`);
    process.exit(2);
  }
  installTestPackages();
  installPackages(path.join(__dirname, 'packages/policy'));
  const { words, gaps } = await commandFor(seconds);
  const { printed } = await start(words.slice(1), {
    command: words[0],
    stdio: ['ignore', 'pipe', 'inherit'],
    killAfter: (seconds + 180) * 1000,
  }).exited;
  const outcome = printed.find((line) => line.summary) ?? { summary: 'the run ended without a result' };
  record(
    `Mixed load for ${seconds} s`,
    'no wrong answer; memory, threads and descriptors flat',
    [outcome.passed ? 'passed' : 'FAILED', outcome.summary, ...gaps].join('; '),
    outcome.samples,
  );
  if (!outcome.passed) process.exitCode = 1;
}

main();
