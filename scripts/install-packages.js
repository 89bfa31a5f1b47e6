// Installs the packages of the folders given, or of every folder under test/packages, from their lock
// files and without their install scripts. A folder that is up to date is left alone.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

function installPackages(folder) {
  const lock = fs.readFileSync(path.join(folder, 'package-lock.json'), 'utf8');
  const stamp = path.join(folder, 'node_modules/.installed-lock');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === lock) return;
  console.log(`Installing the packages of ${path.relative('', folder)}`);
  execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  fs.writeFileSync(stamp, lock);
}

function installTestPackages() {
  const root = path.join(__dirname, '../test/packages');
  for (const name of fs.readdirSync(root)) installPackages(path.join(root, name));
}

module.exports = { installPackages, installTestPackages };

if (require.main === module) {
  const folders = process.argv.slice(2);
  if (folders.length === 0) installTestPackages();
  for (const folder of folders) installPackages(path.resolve(folder));
}
