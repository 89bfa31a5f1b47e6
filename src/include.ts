// The folder of the C++ headers, for build files: node -p "require('parapet/include')"
import { join, relative, sep } from 'node:path';

const folder: string = join(__dirname, '..', 'include');

// node-gyp writes the path into a Makefile unquoted. The relative one leaves out the folders above
// the project, which is where spaces and brackets turn up.
const usable: string = /[\s()'&$#;]/.test(folder) ? relative(process.cwd(), folder) : folder;

export = usable.replaceAll(sep, '/');
