// An airline's booking service on Express, in place of Acme Air. Customers log in, search, book, look at
// their bookings and cancel. Passwords are hashed on the thread pool, and each change goes to a journal.
const crypto = require('node:crypto');
const fs = require('node:fs/promises');
const http = require('node:http');
const { promisify } = require('node:util');
const express = require('./library.js').library('express');

const AIRPORTS = ['AMS', 'BOM', 'CDG', 'FRA', 'JFK', 'LHR', 'NRT', 'SYD'];
const CUSTOMERS = Array.from({ length: 16 }, (_, index) => `customer-${index}`);
const SECRET = crypto.randomBytes(32);

const flights = AIRPORTS.flatMap((from) => AIRPORTS.filter((to) => to !== from).map((to) => ({ from, to })))
  .flatMap((leg) => [6, 10, 14, 18, 22].map((hour) => ({ ...leg, hour })))
  .map((flight, id) => ({ id, ...flight, cents: 9000 + ((id * 7919) % 60_000) }));

const hash = (password, name) => promisify(crypto.pbkdf2)(password, name, 1000, 32, 'sha256');
const tokenOf = (name) => `${name}.${crypto.createHmac('sha256', SECRET).update(name).digest('base64url')}`;
const passwordOf = (name) => `password of ${name}`;

function visit(name, index) {
  const { id, from, to } = flights[index * 17];
  const signedIn = [
    { path: `/flights?from=${from}&to=${to}` },
    { path: `/flights?from=${to}&to=${from}` },
    { method: 'PUT', path: `/bookings/${id}`, body: { seats: 2 } },
    { path: '/bookings' },
    { path: '/profile' },
    { method: 'DELETE', path: `/bookings/${id}` },
  ];
  return [
    { method: 'POST', path: '/login', body: { name, password: passwordOf(name) } },
    ...signedIn.map((request) => ({ ...request, headers: { Authorization: tokenOf(name) } })),
  ];
}

module.exports = async () => {
  const journal = await fs.open('journal.jsonl', 'a');
  const log = (change) => journal.write(`${JSON.stringify(change)}\n`);
  const customers = new Map();
  for (const name of CUSTOMERS) {
    customers.set(name, { name, key: await hash(passwordOf(name), name), bookings: new Map() });
  }

  const app = express().use(express.json());
  app.post('/login', async ({ body: { name, password } }, response) => {
    if (!crypto.timingSafeEqual(await hash(password, name), customers.get(name).key))
      response.sendStatus(401);
    else response.json({ token: tokenOf(name) });
  });
  app.use((request, response, next) => {
    const token = request.get('Authorization') ?? '';
    request.customer = customers.get(token.split('.')[0]);
    if (request.customer && token === tokenOf(request.customer.name)) next();
    else response.sendStatus(401);
  });
  app.get('/flights', ({ query }, response) => {
    const found = flights.filter(({ from, to }) => from === query.from && to === query.to);
    response.json(found.sort((a, b) => a.cents - b.cents));
  });
  app.get('/profile', ({ customer }, response) => {
    response.json({ name: customer.name, bookings: customer.bookings.size });
  });
  app.get('/bookings', ({ customer }, response) => response.json([...customer.bookings.values()]));
  app.put('/bookings/:flight', async ({ customer, params, body }, response) => {
    const booking = { reference: crypto.randomUUID(), flight: flights[params.flight], seats: body.seats };
    await log({ customer: customer.name, booking });
    customer.bookings.set(params.flight, booking);
    response.status(201).json(booking);
  });
  app.delete('/bookings/:flight', async ({ customer, params }, response) => {
    await log({ customer: customer.name, cancelled: params.flight });
    response.json({ cancelled: customer.bookings.delete(params.flight) });
  });
  return { server: http.createServer(app), requests: CUSTOMERS.flatMap(visit) };
};
