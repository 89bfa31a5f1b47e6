// Stalls from public bug reports, in the versions that had them. Each row's source is in published.json.
const published = require('../published.json');

/** Loading and set-up are no part of the stall, so they get a limit of their own. */
function sourceOf({ alias, version, setup, benign, benign_expected: expected, call }) {
  return `async ({ packages }) => {
    const { runWithTimeout } = require('parapet');
    const lib = runWithTimeout(() => require(${version === 'core' ? '' : "packages('stalls') + '/' + "}'${alias}'), Infinity);
    const stall = await runWithTimeout(async (require = module.constructor.createRequire(packages('stalls'))) => {
      ${setup}
      require('node:assert').deepStrictEqual(await (${benign}), ${JSON.stringify(expected)});
      return async () => { ${call} };
    }, Infinity);
    await new Promise(setImmediate);
    await stall();
  }`;
}

function outcomeOf({ id, note = '' }) {
  if (note.includes('not interrupted') || id === 'bcrypt-pool') return 'reported';
  // jose reports any failure to derive a key as its own error.
  return note.includes('catches the error') || id === 'jose-p2c' ? 'swallowed' : undefined;
}

module.exports = published.map((row) => ({
  id: row.id,
  group: 'application',
  run: sourceOf(row),
  outcome: outcomeOf(row),
}));
