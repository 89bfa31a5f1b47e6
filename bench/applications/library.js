const { createRequire } = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');

const PACKAGES = path.join(__dirname, '../packages/applications');
const library = createRequire(path.join(PACKAGES, 'package.json'));
const importLibrary = (name) => import(pathToFileURL(library.resolve(name)));

module.exports = { PACKAGES, importLibrary, library };
