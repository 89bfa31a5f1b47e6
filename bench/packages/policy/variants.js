// The ways to run one of the applications in this folder, as `[args, options]` for `startServer`.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { installPackages } = require('../../../scripts/install-packages.js');
const { MAJOR, REGISTER, scratch } = require('../../../test/support/process.js');

/** Under lavamoat there are no call sites, and Express's depd throws without one. Elsewhere this changes nothing. */
function patchDepd() {
  const file = path.join(__dirname, 'node_modules/depd/index.js');
  const guard = "  if (!callSite?.getFileName) return ['', 0, 0];\n";
  const text = fs.readFileSync(file, 'utf8').replace(guard, '');
  fs.writeFileSync(file, text.replace('function callSiteLocation (callSite) {\n', `$&${guard}`));
}

function lavamoat(script) {
  patchDepd();
  const args = [path.join(__dirname, 'node_modules/lavamoat/src/cli.js'), script];
  args.push('--policy', path.join(scratch(), 'policy.json'));
  execFileSync(process.execPath, [...args, '--autopolicy'], {
    cwd: __dirname,
    stdio: 'pipe',
    timeout: 120_000,
  });
  return args;
}

module.exports = function variants(name) {
  installPackages(__dirname);
  const script = `${name}.js`;
  const plain = { cwd: __dirname, env: { NODE_ENV: 'production' } };
  const confined = { ...plain, env: { ...plain.env, PARAPET_CONFIG: `${name}.config.json` } };
  const permission = [
    MAJOR > 20 ? '--permission' : '--experimental-permission',
    `--allow-fs-read=${__dirname}/`,
  ];
  return {
    plain: [[script], plain],
    policy: [['--require', './policy-only.js', script], confined],
    'policy and timeouts': [['--require', REGISTER, script], confined],
    '--permission': [[...permission, ...(MAJOR > 24 ? ['--allow-net'] : []), script], plain],
    ...(MAJOR <= 24 && { lavamoat: [lavamoat(script), plain] }),
  };
};
