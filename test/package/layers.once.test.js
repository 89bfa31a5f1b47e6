// Holds the source to the layout in docs/architecture.md.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { ROOT, runScript } = require('../support/process.js');

const LAYERS = [
  ['cli'],
  ['register', 'index', 'include'],
  ['http'],
  ['timeouts', 'policy', 'bindings'],
  ['incidents'],
  ['config'],
  ['errors', 'builtins', 'originals', 'paths', 'workers'],
  ['singletons'],
];

const source = path.join(ROOT, 'src');
const files = fs.readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.ts'));
const texts = new Map(files.map((file) => [file, fs.readFileSync(path.join(source, file), 'utf8')]));
const partOf = (file) => file.split(/[/.]/)[0];
const layerOf = (file) => LAYERS.findIndex((parts) => parts.includes(partOf(file)));

test('imports point down, and the three parts do not import each other', () => {
  const wrong = [];
  for (const [file, text] of texts) {
    assert.notEqual(layerOf(file), -1, `${file} is in no layer`);
    for (const [, specifier] of text.matchAll(/(?<!resolve\()'(\.\.?\/[\w./-]+\.js)'/g)) {
      const target = path.join(path.dirname(file), specifier);
      if (layerOf(target) < 0 || partOf(target) === partOf(file)) continue;
      if (layerOf(target) <= layerOf(file)) wrong.push(`${file} imports ${target}`);
    }
  }
  assert.deepEqual(wrong, []);
});

test('every exported value has a user in another file', () => {
  const scripts = ['build.js', 'lint-native.js'].map((name) => path.join(ROOT, 'scripts', name));
  const others = [...scripts, require.resolve('./docs.once.test.js')].map((file) => [
    file,
    fs.readFileSync(file, 'utf8'),
  ]);
  const words = [...texts, ...others].map(([file, text]) => [file, new Set(text.match(/\w+/g))]);
  const unused = [];
  for (const [file, text] of texts) {
    // Applications use the entry points, and Node calls the module hooks.
    if (LAYERS[1].includes(partOf(file)) || file.endsWith('hooks-thread.ts')) continue;
    for (const [, name] of text.matchAll(
      /^export (?:async |abstract )?(?:function\*?|const|let|class) (\w+)/gm,
    )) {
      if (!words.some(([other, used]) => other !== file && used.has(name))) unused.push(`${file}: ${name}`);
    }
  }
  assert.deepEqual(unused, []);
});

test('an application with no packages loads nothing of the policy, the checker or the commands', async () => {
  const { stdout } = await runScript(
    "import { createRequire } from 'module'; import 'parapet'; import 'http'; console.log(Object.keys(createRequire(import.meta.url).cache).join());",
    { name: 'app.mjs' },
  );
  assert.match(stdout, /dist\/timeouts\//);
  assert.doesNotMatch(stdout, /dist\/(policy|bindings|cli)\//);
});
