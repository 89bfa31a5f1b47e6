// The checker's speed and reach, and the rewriter's port rate, on published addons.
const fs = require('node:fs');
const path = require('node:path');
const { installPackages } = require('../scripts/install-packages.js');
const { runCli, scratch } = require('../test/support/process.js');
const { compare, record } = require('./support/measure.js');

const FOLDER = path.join(__dirname, 'packages/bindings');
const NAMES = Object.keys(require('./packages/bindings/package.json').dependencies);
const BINDING = /\bnapi_|\bNapi::|\bNan::|\bv8::|\bNAN_METHOD|include <(?:nan|napi)\.h>/;
const LINES = 30_000;

const countLines = (text) => text.split('\n').length - 1;
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
const folderOf = (name) => path.join(FOLDER, 'node_modules', name);

async function bindings(action, folder) {
  const { stdout, stderr, code } = await runCli(['bindings', action, folder, '--format', 'json'], {
    killAfter: 300_000,
  });
  if (code !== 0 && code !== 1) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** A package's binding code and build file, without the libraries that it bundles. */
function sourcesOf(name) {
  return fs
    .readdirSync(folderOf(name), { recursive: true })
    .filter(
      (file) => /\.(?:c|cc|cpp|h|hpp)$|^binding\.gyp$/.test(file) && !/^(?:node_modules|deps)\//.test(file),
    )
    .map((file) => [`${name}/${file}`, fs.readFileSync(path.join(folderOf(name), file), 'latin1')])
    .filter(([file, text]) => file.endsWith('.gyp') || BINDING.test(text));
}

/** A folder of whole packages, repeated as often as it takes to reach `lines` lines. */
function corpus(packages, lines) {
  const files = {};
  let total = 0;
  for (let index = 0; total < lines; index++) {
    for (const [file, text] of packages[index % packages.length]) {
      files[`${Math.floor(index / packages.length)}/${file}`] = text;
      if (!file.endsWith('.gyp')) total += countLines(text);
    }
  }
  return { folder: scratch(files), lines: total };
}

async function measureSpeed() {
  const packages = NAMES.map(sourcesOf);
  const [small, large] = [corpus(packages, LINES), corpus(packages, 10 * LINES)];
  const seconds =
    ({ folder }) =>
    async () => {
      const start = performance.now();
      await bindings('check', folder);
      return (performance.now() - start) / 1000;
    };
  const { plain, tenfold, control } = await compare({ plain: seconds(small), tenfold: seconds(large) }, 3);
  record(
    'Checker on 30,000 lines',
    'under 2 s',
    `${plain.figure.toFixed(2)} s for ${small.lines} lines, start-up included`,
  );
  record(
    'Checker on ten times as much',
    'linear',
    `${tenfold.ratio.toFixed(1)}x the time for ${(large.lines / small.lines).toFixed(1)}x the lines, control ${control.ratio.toFixed(2)}x`,
  );
}

async function measurePackages() {
  const sum = { analysed: 0, skipped: 0, added: 0, lines: 0 };
  const [findings, rewritten, refused] = [[], [], []];
  for (const name of NAMES) {
    const [checked, fixed] = await Promise.all([
      bindings('check', folderOf(name)),
      bindings('fix', folderOf(name)),
    ]);
    sum.analysed += checked.summary.functions;
    sum.skipped += checked.skipped.length;
    findings.push(...checked.findings);
    rewritten.push(...fixed.rewritten);
    refused.push(...fixed.refused);
    for (const line of fixed.diff.split('\n')) {
      if (line.startsWith('--- a/'))
        sum.lines += countLines(fs.readFileSync(path.join(folderOf(name), line.slice(6)), 'latin1'));
      if (line.startsWith('+') || line.startsWith('-')) sum.added += line.startsWith('+') ? 1 : -1;
    }
  }
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const rate = (counts) => {
    const [done, left] = [rewritten, refused].map((list) => list.filter(counts).length);
    return `${percent(done, done + left)} (${done} of ${done + left})`;
  };
  record(
    'Functions analysed',
    '99%',
    `${percent(sum.analysed, sum.analysed + sum.skipped)} of ${sum.analysed + sum.skipped} in ${NAMES.length} packages, with ${errors} errors and ${findings.length - errors} warnings`,
  );
  record(
    'Functions ported by the rewriter',
    '85%',
    `${rate(({ entry }) => entry)} of those that JavaScript calls, ${rate(() => true)} with helpers`,
  );
  record(
    'Growth of rewritten files',
    'under 15%',
    `${percent(sum.added, sum.lines)} (${sum.added} lines on ${sum.lines})`,
  );
}

installPackages(FOLDER);
measureSpeed().then(measurePackages);
