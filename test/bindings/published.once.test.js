const assert = require('node:assert/strict');
const path = require('node:path');
const { describe, test } = require('node:test');
const { packages } = require('../support/process.js');
const { bindings } = require('./support.js');

// `lines` are the faulty ones. `mended` are the same lines of code in the version that has the fix.
const BUGS = [
  {
    id: 'CVE-2022-21227',
    affected: 'sqlite3-5.0.2',
    fixed: 'sqlite3-5.1.5',
    file: 'src/statement.cc',
    lines: { 208: 'empty-result-use' },
    mended: [[210, 219]],
  },
  {
    id: 'CVE-2022-43441',
    affected: 'sqlite3-5.1.4',
    fixed: 'sqlite3-5.1.5',
    file: 'src/statement.cc',
    lines: { 211: 'implicit-upcall' },
    mended: [[210, 219]],
  },
  {
    id: 'CVE-2022-21144',
    affected: 'libxmljs-affected',
    fixed: 'libxmljs-fixed',
    file: 'src/xml_document.cc',
    lines: { 380: 'unchecked-maybe', 444: 'unchecked-maybe' },
    mended: [
      [386, 398],
      [452, 464],
    ],
  },
  {
    id: 'GHSA-9v62-24cr-58cx',
    affected: 'node-sass-affected',
    fixed: 'node-sass-fixed',
    file: 'src/custom_importer_bridge.cpp',
    lines: { 16: 'unchecked-maybe', 75: 'unchecked-maybe' },
    mended: [[1, 95]],
  },
  {
    id: 'CVE-2022-25345',
    affected: 'opus-affected',
    fixed: 'opus-fixed',
    file: 'src/node-opus.cc',
    lines: { 90: 'throw-without-return', 93: 'unchecked-cast', 108: 'unchecked-cast' },
    mended: [[82, 143]],
  },
  {
    id: 'node-canvas pull 1550',
    affected: 'canvas-affected',
    fixed: 'canvas-fixed',
    file: 'src/Image.cc',
    lines: { 190: 'unchecked-unwrap', 230: 'unchecked-unwrap' },
    mended: [
      [188, 196],
      [233, 241],
    ],
  },
];

const results = new Map();
async function findingsIn(name, file) {
  if (!results.has(name)) results.set(name, bindings('check', path.join(packages('bindings'), name)));
  const { findings, skipped } = await results.get(name);
  assert.deepEqual(
    skipped.filter((each) => each.file === file),
    [],
  );
  return findings.filter((finding) => finding.file === file);
}

describe('published bugs', { concurrency: 2 }, () => {
  for (const { id, affected, fixed, file, lines, mended } of BUGS) {
    test(`${id} is found, and not once it is fixed`, async () => {
      const before = await findingsIn(affected, file);
      for (const [line, rule] of Object.entries(lines)) {
        assert.ok(
          before.some(
            (each) => each.line === Number(line) && each.rule === rule && each.severity === 'error',
          ),
          `${rule} on line ${line}`,
        );
      }
      const after = await findingsIn(fixed, file);
      assert.deepEqual(
        after.filter(({ line }) => mended.some(([from, to]) => from <= line && line <= to)),
        [],
      );
    });
  }
});
