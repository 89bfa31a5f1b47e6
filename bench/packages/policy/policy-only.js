// The preload's policy part without the timeouts, to tell their costs apart.
require('../../../dist/policy/install.js').install();
