const { headerSteps, item, order, page, requests } = require('./catalogue.js');
const fastify = require('./library.js').library('fastify');

module.exports = async () => {
  const app = fastify();
  for (const step of headerSteps) {
    app.addHook('onRequest', async (request, reply) => void reply.header(...step(request.headers)));
  }
  app.get('/products', async ({ query }) => page(query));
  app.get('/products/:id', async ({ params }) => item(params));
  app.post('/orders', async ({ body }) => order(body));
  await app.ready();
  return { server: app.server, requests };
};
