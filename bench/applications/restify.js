const { connectMiddleware, item, order, page, requests } = require('./catalogue.js');
const { createServer, plugins } = require('./library.js').library('restify');

const answer = (make) => (request, response, next) => {
  response.send(make(request));
  next();
};

module.exports = () => {
  const app = createServer();
  app.use(connectMiddleware);
  app.get(
    '/products',
    plugins.queryParser(),
    answer(({ query }) => page(query)),
  );
  app.get(
    '/products/:id',
    answer(({ params }) => item(params)),
  );
  app.post(
    '/orders',
    plugins.jsonBodyParser(),
    answer(({ body }) => order(body)),
  );
  return { server: app.server, requests };
};
