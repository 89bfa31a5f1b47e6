// What the binding API costs on a call that does nothing else.
const assert = require('node:assert/strict');
const { build } = require('../test/addon-api/build.js');
const { compare, recordComparison } = require('./support/measure.js');

const CALLS = 100_000;
const ROUNDS = 601;
// As node-gyp builds a release.
const RELEASE = ['-O3', '-fno-exceptions', '-fno-omit-frame-pointer', '-Wno-unused-parameter'];

/** Gives nanoseconds a call. Each function gets a loop of its own source, so no call site is shared. */
function timer(echo, name) {
  assert.equal(echo(7), 7);
  const loop = new Function('echo', `/* ${name} */ for (let i = 0; i < ${CALLS}; i++) echo(i);`);
  for (let warm = 0; warm < 20; warm++) loop(echo);
  return () => {
    const began = process.hrtime.bigint();
    loop(echo);
    return Number(process.hrtime.bigint() - began) / CALLS;
  };
}

async function main() {
  for (const [form, flags] of [
    ['V8', ['-DECHO_V8']],
    ['Node-API', []],
  ]) {
    const addon = require(await build('bench/echo.cc', [...RELEASE, ...flags]));
    for (const name of ['byHand', 'safe']) assert.throws(() => addon[name]('7'), TypeError);
    for (const [base, title, goal] of [
      ['byHand', 'checked by hand', '1.02x'],
      ['unchecked', 'unchecked', '1.05x'],
    ]) {
      const variants = { plain: addon[base], parapet: addon.safe, control: addon[base] };
      for (const name in variants) variants[name] = timer(variants[name], `${form} ${base} ${name}`);
      recordComparison(
        `Echo call, ${form} form against one ${title}`,
        `at most ${goal}`,
        'ns',
        await compare(variants, ROUNDS),
      );
    }
  }
}

main();
