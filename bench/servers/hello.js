// The smallest JSON server in the framework that the first argument names.
// With "function-timeout" second, each handler is wrapped in that package, as its users must do.
const http = require('node:http');
const { createRequire } = require('node:module');
const { packages } = require('../../test/support/process.js');

const library = createRequire(packages('servers'));
const [framework, wrapper] = process.argv.slice(2);
const wrap = (handler) => (wrapper ? library(wrapper).default(handler, { timeout: 1000 }) : handler);
const BODY = { hello: 'world' };

const servers = {
  express: () =>
    http.createServer(
      library('express')().get(
        '/',
        wrap((_req, res) => void res.json(BODY)),
      ),
    ),
  fastify: async () =>
    (
      await library('fastify')()
        .get(
          '/',
          wrap((_req, reply) => void reply.send(BODY)),
        )
        .ready()
    ).server,
  koa: () =>
    http.createServer(
      new (library('koa'))().use(wrap((ctx) => void Object.assign(ctx, { body: BODY }))).callback(),
    ),
};

Promise.resolve(servers[framework]()).then((server) => {
  server.listen(0, '127.0.0.1', () => console.log(JSON.stringify({ port: server.address().port })));
});
