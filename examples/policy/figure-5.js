// One changed line confines st. Its grants are in parapet.config.json.
const { safe_require } = require('parapet');

const st = safe_require('st');
require('./listen.js')(st(`${__dirname}/site/public`));
