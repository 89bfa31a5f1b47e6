// Runs test files that were written for Jest or Mocha, one test after another, and prints each result.
const { createRequire } = require('node:module');
const path = require('node:path');

const tests = [];
const test = (name, body) => tests.push({ name, body });
const { expect } = createRequire(path.resolve('package.json'))('expect');
Object.assign(globalThis, { test, it: test, describe: (_, body) => body(), expect });
for (const file of process.argv.slice(2)) require(path.resolve(file));

async function main() {
  for (const { name, body } of tests) {
    const finished = new Promise((resolve, reject) => {
      if (body.length > 0) body((error) => (error ? reject(error) : resolve()));
      else resolve(body());
    });
    const passed = await finished.then(
      () => true,
      () => false,
    );
    console.log(JSON.stringify({ name, passed }));
  }
}

main();
