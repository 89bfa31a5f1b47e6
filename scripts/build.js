// Builds dist/.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const root = path.resolve(__dirname, '..');
const dist = (name) => path.join(root, 'dist', name);

execFileSync(process.execPath, [path.join(root, 'node_modules/typescript/bin/tsc'), '-p', root], {
  stdio: 'inherit',
});
fs.chmodSync(dist('cli/main.js'), 0o755);
fs.mkdirSync(dist('bindings'), { recursive: true });
const grammar = path.join(root, 'node_modules/tree-sitter-cpp');
fs.copyFileSync(path.join(grammar, 'tree-sitter-cpp.wasm'), dist('bindings/tree-sitter-cpp.wasm'));
fs.copyFileSync(path.join(grammar, 'LICENSE'), dist('bindings/tree-sitter-cpp.LICENSE'));
