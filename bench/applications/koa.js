const http = require('node:http');
const { headerSteps, item, order, page, requests } = require('./catalogue.js');
const { library } = require('./library.js');

const Koa = library('koa');
const { Router } = library('@koa/router');
const { bodyParser } = library('@koa/bodyparser');

const answer = (make) => (context) => {
  context.body = make(context);
};

module.exports = () => {
  const app = new Koa();
  for (const step of headerSteps) {
    app.use(async (context, next) => {
      context.set(...step(context.headers));
      await next();
    });
  }
  const router = new Router()
    .get(
      '/products',
      answer(({ query }) => page(query)),
    )
    .get(
      '/products/:id',
      answer(({ params }) => item(params)),
    )
    .post(
      '/orders',
      bodyParser(),
      answer(({ request }) => order(request.body)),
    );
  return { server: http.createServer(app.use(router.routes()).callback()), requests };
};
