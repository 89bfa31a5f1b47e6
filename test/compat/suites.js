// The suites that test/compat/run.js compares. Their versions are in packages/package.json.
// `files` matches paths inside the package. `leftOut` gives the reason for each file that is not run:
// only tests that stay on loopback and local files may run, so read a suite again when its version changes.
// The files in `stalling` hold the event loop for over a second on plain Node too, and get a longer limit.
const NODE_TEST = /^test\/.*\.test\.m?js$/;

module.exports = {
  fastify: {
    files: NODE_TEST,
    leftOut: {
      'test/scripts/validate-ecosystem-links.test.js': 'asks api.github.com unless its mock holds',
      'test/listen.1.test.js': 'listens on every interface',
      'test/custom-http-server.test.js': 'listens on every interface',
      'test/internals/server.test.js': 'listens on every interface',
    },
  },
  '@fastify/compress': { files: NODE_TEST },
  '@fastify/cookie': { files: NODE_TEST },
  '@fastify/send': { files: NODE_TEST, nodeArgs: ['--require', require.resolve('./loopback.js')] },
  'sonic-boom': { files: NODE_TEST, stalling: ['test/sync.test.js', 'test/write.test.js'] },
  'thread-stream': {
    files: NODE_TEST,
    nodeArgs: ['--expose-gc'],
    leftOut: {
      'test/commonjs-fallback.test.js': 'starts an Elasticsearch client',
      'test/esm.test.mjs': 'needs files that its build makes',
      'test/transpiled.test.js': 'needs files that its build makes',
      'test/ts-native.test.mjs': 'loads TypeScript, which Node refuses under node_modules',
      'test/ts-node-fallback.test.js': 'needs ts-node',
      'test/pkg/pkg.test.js': 'downloads Node binaries',
      'test/string-limit.test.js': 'writes a gigabyte',
      'test/string-limit-2.test.js': 'writes half a gigabyte',
    },
  },
  'crypto-browserify': {
    files: /^test\/[^/]*\.js$/,
    leftOut: {
      'test/index.js': 'only loads the others',
      'test/create-hash.js': 'is slow, and does its sums in JavaScript',
      'test/dh.js': 'is slow, and does its sums in JavaScript',
    },
  },
  resolve: { files: /^test\/[^/]*\.js$/ },
};
