// Cheap crypto and zlib calls, and ordinary password hashing, with and without the preload.
const { REGISTER, start } = require('../test/support/process.js');
const { compare, recordComparison } = require('./support/measure.js');

const SIDES = { plain: [], parapet: ['--require', REGISTER], control: [] };

async function ask(child, name) {
  const answers = child.printed.length;
  child.child.stdin.write(`${name}\n`);
  return (await child.until(({ printed }) => printed[answers])).time;
}

async function main() {
  const children = Object.entries(SIDES).map(([side, args]) => [
    side,
    start([...args, require.resolve('./work-calls.js')], { killAfter: 600_000 }),
  ]);
  const [{ names }] = await Promise.all(
    children.map(([, child]) => child.until(({ printed }) => printed[0])),
  );
  for (const name of names) {
    const variants = Object.fromEntries(children.map(([side, child]) => [side, () => ask(child, name)]));
    await compare(variants, 2);
    recordComparison(`Time of ${name}`, 'at most 1.05x', 'µs', await compare(variants, 21));
  }
  await Promise.all(children.map(([, child]) => child.stop()));
}

main();
