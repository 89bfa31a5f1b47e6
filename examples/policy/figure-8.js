// A lower bound: writes are left out, with no error. One class of operations stands for all such functions.
const { Policy, safeRequire } = require('parapet');

const policy = new Policy().before('fs:write').skip();

const st = safeRequire('st', policy);
require('./listen.js')(st(`${__dirname}/site/public`));

// st never writes, so the same policy on `fs` itself shows the effect.
safeRequire('node:fs', policy).writeFileSync(`${__dirname}/site/public/planted.txt`, 'never written');
