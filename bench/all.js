// Runs the benchmarks, then prints every saved result as a Markdown table and draws the charts.
// Usage: node bench/all.js [NAME...] [--charts-only]
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { drawCharts } = require('./charts/draw.js');
const { newestRecords } = require('./charts/records.js');
const { markdownTable } = require('./charts/table.js');

const SUFFIX = '.bench.js';
const PACKAGES = path.join(__dirname, 'packages');
const KILL_AFTER = 3_600_000;

function refuse(problem) {
  console.error(`${problem}\nUsage: npm run bench -- [NAME...] [--charts-only]`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({ options: { 'charts-only': { type: 'boolean' } }, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

function choose(given) {
  const files = fs.readdirSync(__dirname).filter((file) => file.endsWith(SUFFIX));
  const known = files.map((file) => path.basename(file, SUFFIX));
  const names = given.map((name) => path.basename(name, SUFFIX));
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`There is no benchmark "${unknown}". Choose from ${known.join(', ')}.`);
  return names.length > 0 ? names : known;
}

/** Progress goes to stderr, so that stdout holds the table alone. */
function run(args) {
  const { status, signal, error } = spawnSync(process.execPath, args, {
    stdio: ['ignore', 2, 2],
    timeout: KILL_AFTER,
    killSignal: 'SIGKILL',
  });
  return status === 0 ? undefined : (error?.message ?? signal ?? `exit code ${status}`);
}

function main() {
  const { values, positionals } = readArguments();
  const chartsOnly = values['charts-only'];
  if (chartsOnly && positionals.length > 0) refuse('--charts-only runs no benchmark, so it takes no names.');
  const installer = require.resolve('../scripts/install-packages.js');
  const install = (name) => [`bench/packages/${name}`, [installer, path.join(PACKAGES, name)]];
  const benchmark = (name) => [name, [path.join(__dirname, name + SUFFIX)]];
  const steps = chartsOnly
    ? [install('charts')]
    : [...fs.readdirSync(PACKAGES).map(install), ...choose(positionals).map(benchmark)];

  const failures = [];
  for (const [name, args] of steps) {
    console.error(`== ${name}`);
    const failure = run(args);
    if (failure) failures.push(`${name} failed (${failure}). Any older results of it still stand.`);
  }
  const records = newestRecords();
  if (records.length > 0) {
    console.log(markdownTable(records));
    drawCharts(records);
  } else failures.push('There are no saved results. "npm run bench" makes them.');
  for (const failure of failures) console.error(failure);
  if (failures.length > 0) process.exitCode = 1;
}

main();
