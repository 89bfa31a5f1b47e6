const http = require('node:http');
const { connectMiddleware, item, order, page, requests } = require('./catalogue.js');
const express = require('./library.js').library('express');

module.exports = () => {
  const app = express()
    .use(connectMiddleware)
    .get('/products', (request, response) => response.json(page(request.query)))
    .get('/products/:id', (request, response) => response.json(item(request.params)))
    .post('/orders', express.json(), (request, response) => response.json(order(request.body)));
  return { server: http.createServer(app), requests };
};
