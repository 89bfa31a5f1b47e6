// An upper bound: st never sees a URL with an encoded dot. The filter misses /..%2fprivate/marker.txt,
// which only the grant in parapet.config.json stops. `blockTraversal()` catches both.
const { Policy, safeRequire } = require('parapet');

const policy = new Policy()
  .on('IncomingMessage.url')
  .if((_request, url) => /%2e/i.test(url))
  .return('/denied.html');

const st = safeRequire('st', policy);
require('./listen.js')(st(`${__dirname}/site/public`));
