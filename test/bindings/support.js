const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { runCli } = require('../support/process.js');

const SAMPLES = path.join(__dirname, 'samples');

/** Runs `parapet bindings ACTION` and returns its JSON, with the exit code as `code`. */
async function bindings(action, target, ...options) {
  const run = await runCli(['bindings', action, target, '--format', 'json', ...options]);
  assert.ok(run.code === 0 || run.code === 1, run.stderr);
  return { ...JSON.parse(run.stdout), code: run.code };
}

/** The findings that the comments of a sample ask for, in the form of `brief`. */
function marked(source) {
  return source
    .split('\n')
    .flatMap((text, index) =>
      [...text.matchAll(/(error|warning): ([a-z-]+)/g)].map((m) => `${index + 1} ${m[1]} ${m[2]}`),
    )
    .sort();
}

function brief(findings) {
  return [...new Set(findings.map(({ line, severity, rule }) => `${line} ${severity} ${rule}`))].sort();
}

function sample(api) {
  const name = api === 'c' ? 'addon.c' : 'addon.cc';
  const folder = path.join(SAMPLES, api);
  return { folder, name, source: fs.readFileSync(path.join(folder, name), 'utf8') };
}

module.exports = { APIS: ['v8', 'nan', 'c', 'addon-api'], bindings, brief, marked, sample };
