// What the binding API costs on a call that does nothing else.
const assert = require('node:assert/strict');
const { build } = require('../test/addon-api/build.js');
const { compare, recordComparison } = require('./support/measure.js');

const CALLS = 50_000;
const ROUNDS = 301;
const LOOPS = 16;
// As node-gyp builds a release, but aligned: at ten nanoseconds a call, where code falls is worth 5%.
const RELEASE =
  '-O3 -fno-exceptions -fno-omit-frame-pointer -falign-functions=64 -Wno-unused-parameter'.split(' ');

/** Gives nanoseconds a call. It turns through several loops of its own, so that no one placement decides. */
function timer(echo, argument, name) {
  assert.equal(echo(7), 7);
  const loops = Array.from(
    { length: LOOPS },
    (_, index) =>
      new Function('echo', `/* ${name} ${index} */ for (let i = 0; i < ${CALLS}; i++) echo(${argument});`),
  );
  for (let warm = 0; warm < 5; warm++) for (const loop of loops) loop(echo);
  let turn = 0;
  return () => {
    const loop = loops[turn++ % LOOPS];
    const began = process.hrtime.bigint();
    loop(echo);
    return Number(process.hrtime.bigint() - began) / CALLS;
  };
}

const FORMS = { V8: ['-DECHO_V8'], 'Node-API': [] };
// V8 keeps a small integer in the handle, and any other number on the heap.
const ARGUMENTS = { 'an integer': 'i', 'a fraction': '0.5' };
const BASES = [
  ['byHand', 'checked by hand', 'at most 1.02x'],
  ['unchecked', 'unchecked', 'at most 1.05x'],
];

async function main() {
  for (const [form, flags] of Object.entries(FORMS)) {
    const addon = require(await build('bench/echo.cc', [...RELEASE, ...flags]));
    for (const name of ['byHand', 'safe']) assert.throws(() => addon[name]('7'), TypeError);
    for (const [kind, argument] of Object.entries(ARGUMENTS)) {
      for (const [base, title, goal] of BASES) {
        const measure = `Echo of ${kind}, ${form} form against a call ${title}`;
        const variants = { plain: addon[base], parapet: addon.safe, control: addon[base] };
        for (const name in variants) variants[name] = timer(variants[name], argument, `${measure} ${name}`);
        recordComparison(measure, goal, 'ns', await compare(variants, ROUNDS));
      }
    }
  }
}

main();
