// Fills the thread pool with exponential matches, and shows that it is free again after their deadline.
const fs = require('node:fs/promises');
const { Regex } = require('./build/Release/regex.node');

async function main() {
  const words = new Regex('^(\\w+\\s?)+$');
  const hostile = `${'a'.repeat(64)}!`;
  const searches = Array.from({ length: 4 }, () => words.search(hostile, 200));
  for (const { reason } of await Promise.allSettled(searches))
    console.log(`${reason.name}: ${reason.message}`);
  console.log(`The pool read ${(await fs.readFile(__filename)).length} bytes`);
  console.log(await words.search('still usable'));
}

main();
