const os = require('node:os');
const { lastSaved } = require('./records.js');

const cell = (text) =>
  String(text)
    .replace(/[|\\<*_]/g, '\\$&')
    .replace(/\s+/g, ' ');
const row = (cells) => `| ${cells.map(cell).join(' | ')} |`;

function markdownTable(records) {
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  const hardware = `${os.cpus()[0].model.trim()}, ${os.availableParallelism()} cores, ${memory}`;
  const day = lastSaved().toISOString().slice(0, 10);
  return [
    `Last measured on ${day}. Hardware: ${hardware}, ${os.type()} ${os.arch()}.`,
    '',
    row(['Benchmark', 'Measure', 'Node', 'Goal', 'Result']),
    row(new Array(5).fill('---')),
    ...records.map(({ bench, measure, node, goal, result }) => row([bench, measure, node, goal, result])),
  ].join('\n');
}

module.exports = { markdownTable };
