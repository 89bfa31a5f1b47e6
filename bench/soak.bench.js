// 100,000 timeouts inside real libraries. It takes some minutes; an argument gives another count.
const { installTestPackages } = require('../scripts/install-packages.js');
const { REGISTER, start } = require('../test/support/process.js');
const { record } = require('./support/measure.js');

async function main() {
  installTestPackages();
  const count = process.argv[2] ?? '100000';
  // V8's cache would keep every copy of the libraries that the soak compiles, and so hide a real leak.
  const flags = ['--expose-gc', '--no-compilation-cache'];
  const args = [...flags, '--require', REGISTER, require.resolve('../test/support/soak.js'), count];
  const { code, signal, printed, stderr } = await start(args, {
    env: { PARAPET_TIMEOUT: '1' },
    killAfter: 3_600_000,
  }).exited;
  if (code !== 0) throw new Error(`The soak ended with ${signal ?? code}:\n${stderr.slice(-2000)}`);
  const { started, caught, finished, megabytes } = printed[0];
  const span = (key) => `${megabytes[2][key]} to ${megabytes.at(-1)[key]} MB`;
  const result = `${caught} caught and ${finished} finished of ${started}; from a fifth of the way to the end, heap ${span('heap')}, resident ${span('rss')}`;
  record('Soak', 'none lost, no crash, no growth', result, megabytes);
  if (caught !== started || finished !== started) process.exitCode = 1;
}

main();
