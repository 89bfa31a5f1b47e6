// HSTS on every response. The paper hooks `write`, which st does not call for a file in its cache.
const { Policy, safeRequire } = require('parapet');

const policy = new Policy()
  .before('ServerResponse.writeHead')
  .do((response) => response.setHeader('Strict-Transport-Security', 'max-age=3600; includeSubDomains'));

const st = safeRequire('st', policy);
require('./listen.js')(st(`${__dirname}/site/public`));
