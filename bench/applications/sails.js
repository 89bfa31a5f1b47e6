const { promisify } = require('node:util');
const { connectMiddleware, item, order, page, requests } = require('./catalogue.js');
const { Sails } = require('./library.js').library('sails');

const answer = (make) => [...connectMiddleware, (request, response) => response.json(make(request))];

module.exports = async () => {
  const app = new Sails();
  await promisify(app.lift).call(app, {
    explicitHost: '127.0.0.1',
    // Sails takes the number 0 for no setting.
    port: '0',
    globals: false,
    hooks: { session: false },
    log: { level: 'error' },
    routes: {
      'GET /products': answer((request) => page(request.query)),
      'GET /products/:id': answer((request) => item(request.params)),
      'POST /orders': answer((request) => order(request.body)),
    },
  });
  return { server: app.hooks.http.server, requests };
};
