// The upper bound of the paper's figures 6 and 7, and the lower bound of its figure 8.
const { Policy } = require('../../../dist/index.js');

module.exports = new Policy()
  .on('IncomingMessage.url')
  .if((_request, url) => /%2e/i.test(url))
  .return('/denied.html')
  .before('ServerResponse.writeHead')
  .do((response) => response.setHeader('Strict-Transport-Security', 'max-age=3600'))
  .before('fs:write')
  .skip();
