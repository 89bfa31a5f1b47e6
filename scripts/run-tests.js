const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/** More failing files than this are no accident of timing. */
const MOST_RERUNS = 3;

function runOnce(files, concurrency, options) {
  const list = path.join(os.tmpdir(), `parapet-failed-${process.pid}`);
  const reporters = [
    ['spec', 'stdout'],
    [require.resolve('./failed-files.js'), list],
  ];
  const flags = reporters.flatMap(([name, to]) => [
    `--test-reporter=${name}`,
    `--test-reporter-destination=${to}`,
  ]);
  const { status } = spawnSync(
    process.execPath,
    ['--test', `--test-concurrency=${concurrency}`, ...flags, ...files],
    { stdio: 'inherit', ...options },
  );
  const failed = new Set(fs.readFileSync(list, 'utf8').split('\n').filter(Boolean));
  fs.rmSync(list);
  return { passed: status === 0, failed: [...failed] };
}

/**
 * Runs test files side by side, and tells whether they passed. Many of them race real limits, so a
 * file that fails gets one more run with the machine to itself, and is named either way.
 */
function runTests(files, options) {
  // Much of the time goes on waiting for limits to pass, so one file more than there are cores.
  const { passed, failed } = runOnce(files, os.availableParallelism() + 1, options);
  const isKnown = (file) => files.some((name) => path.resolve(options.cwd ?? '', name) === file);
  if (passed || failed.length === 0 || failed.length > MOST_RERUNS || !failed.every(isKnown)) return passed;
  console.log(`\nFailed beside other tests, and now run alone:\n${failed.join('\n')}\n`);
  return runOnce(failed, 1, options).passed;
}

module.exports = { runTests };
