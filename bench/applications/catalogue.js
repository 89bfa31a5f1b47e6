// The JSON API that each framework serves: three middleware, then a page, an item or an order.
const products = Array.from({ length: 200 }, (_, id) => ({
  id,
  name: `Product ${id}`,
  cents: 100 + ((id * 7919) % 9000),
  tags: ['stock', `aisle-${id % 12}`],
}));

let served = 0;

/** Each gives a response header, and each framework wraps it as middleware of its own kind. */
const headerSteps = [
  () => ['X-Request-Id', String(++served)],
  () => ['Cache-Control', 'no-store'],
  (headers) => ['Content-Language', headers['accept-language'] ?? 'en'],
];

const connectMiddleware = headerSteps.map((step) => (request, response, next) => {
  response.setHeader(...step(request.headers));
  next();
});

const page = (query) => products.slice(query.page * 20, query.page * 20 + 20);
const item = (params) => products[params.id];
const order = ({ lines }) => ({
  cents: lines.reduce((sum, { id, count }) => sum + products[id].cents * count, 0),
});

const requests = [1, 2, 3, 4].flatMap((n) => [
  { path: `/products?page=${n}` },
  { path: `/products/${n * 7}` },
  { path: `/products/${n * 31}` },
  { method: 'POST', path: '/orders', body: { lines: [n, n * 9].map((id) => ({ id, count: 2 })) } },
]);

module.exports = { connectMiddleware, headerSteps, item, order, page, requests };
