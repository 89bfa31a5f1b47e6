// Reads what `record` in support/measure.js saved.
const fs = require('node:fs');
const path = require('node:path');
const { RESULTS } = require('../support/measure.js');

const FILE = path.join(RESULTS, 'results.jsonl');

function parse(line, index) {
  try {
    return line.trim() ? [JSON.parse(line)] : [];
  } catch {
    console.error(`Line ${index + 1} of ${FILE} is not JSON, and is left out.`);
    return [];
  }
}

/** The newest record of each measure and Node version. `age` is 0 for the one that was saved last. */
function newestRecords() {
  if (!fs.existsSync(FILE)) return [];
  const all = fs.readFileSync(FILE, 'utf8').split('\n').flatMap(parse);
  const keyed = all.map((row, index) => [
    `${row.node} ${row.measure}`,
    { ...row, age: all.length - 1 - index },
  ]);
  return [...new Map(keyed).values()].sort((a, b) => a.bench.localeCompare(b.bench));
}

const lastSaved = () => fs.statSync(FILE).mtime;

module.exports = { lastSaved, newestRecords };
