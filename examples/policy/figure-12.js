// The server of the paper's benchmark, with both bounds. PLAIN=1 runs it without Parapet, and it leaks.
const folder = `${__dirname}/site/public`;

function confined() {
  const { Policy, safeRequire } = require('parapet');
  const policy = new Policy()
    .blockTraversal({ to: '/denied.html' })
    .before('ServerResponse.writeHead')
    .do((response) => response.setHeader('Strict-Transport-Security', 'max-age=3600; includeSubDomains'))
    .chroot(folder)
    .readOnly();
  return safeRequire('st', policy);
}

const st = process.env.PLAIN ? require('st') : confined();
require('./listen.js')(st(folder));
