const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { REGISTER, packages, scratch, start } = require('../support/process.js');

const MARKERS = { 'public/a.txt': 'public', 'private/marker.txt': 'secret' };

/** The files of a package called `name`. A string is its index.js. */
function library(name, files, manifest = {}) {
  const all = {
    'package.json': { name, main: 'index.js', ...manifest },
    ...(typeof files === 'string' ? { 'index.js': files } : files),
  };
  return Object.fromEntries(
    Object.entries(all).map(([file, content]) => [`node_modules/${name}/${file}`, content]),
  );
}

const fixture = (name) => fs.readFileSync(path.join(__dirname, 'fixtures', name), 'utf8');

/** A scratch project with a public and a private file, in which the real packages `links` are installed. */
function project(files = {}, links = []) {
  const folder = scratch({ ...MARKERS, ...files });
  for (const name of links)
    fs.symlinkSync(path.join(packages('policy'), name), path.join(folder, 'node_modules', name));
  return folder;
}

/** Runs a script of `folder` to its end, which must be a clean one. `denied` holds the incidents. */
async function run(folder, { script = 'app.js', args = [], plain = false, env, ...options } = {}) {
  const preload = plain ? [] : ['--require', REGISTER];
  const settings = { PARAPET_TIMEOUT: '60s', ...env };
  const result = await start([...preload, script, ...args], { cwd: folder, env: settings, ...options })
    .exited;
  assert.equal(result.code, 0, result.stdout + result.stderr);
  return Object.assign(result, { denied: result.incidents.filter(({ type }) => type === 'denied') });
}

/** The text of a script that runs `main`, an async function that must not use its closure. */
const scriptOf = (main) => `const assert = require('node:assert/strict');
process.exitCode = 1;
(${main})(assert).then(() => { process.exitCode = 0; }, (error) => { console.error(error); process.exit(1); });`;

/** Runs `main` as the application of a new project, with `packages` in its settings. */
function check(main, { files, links, packages: listed, ...options } = {}) {
  const config = listed && { 'parapet.config.json': { packages: listed } };
  return run(project({ 'app.js': scriptOf(main), ...config, ...files }, links), options);
}

/** `check` without the preload, with the packages "bank" and "helper", and Parapet as a second argument. */
function checkBank(main, options = {}) {
  const files = {
    ...library('bank', fixture('bank.js')),
    ...library('helper', 'exports.upper = (text) => text.toUpperCase();'),
    ...options.files,
  };
  return check(`(assert) => (${main})(assert, require('parapet'))`, { plain: true, ...options, files });
}

module.exports = { check, checkBank, fixture, library, project, run, scriptOf };
