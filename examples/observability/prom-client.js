// Serves Parapet's counters at /metrics. Needs `npm install prom-client`.
//   parapet run prom-client.js, then request /stall and /metrics
const { subscribe } = require('node:diagnostics_channel');
const http = require('node:http');
const { stats } = require('parapet');
const { Counter, Histogram, register } = require('prom-client');

new Counter({
  name: 'parapet_incidents_total',
  help: 'Timeouts, denials and bans',
  labelNames: ['type', 'kind', 'action'],
  collect() {
    this.reset();
    for (const { count, ...labels } of stats().incidents) this.inc(labels, count);
  },
});

new Counter({
  name: 'parapet_refused_requests_total',
  help: 'Requests of banned clients',
  collect() {
    this.reset();
    this.inc(stats().refusedRequests);
  },
});

const durations = new Histogram({
  name: 'parapet_timeout_duration_seconds',
  help: 'How long work had run when it timed out',
  labelNames: ['route'],
});

// The route is a pattern from your own code. The path would make a poor label, since clients choose it.
subscribe('parapet:incident', ({ type, kind, elapsed, request }) => {
  if (type === 'timeout' && kind !== 'stuck')
    durations.observe({ route: request?.route ?? '' }, elapsed / 1000);
});

const server = http.createServer(async (request, response) => {
  while (request.url === '/stall');
  response.setHeader('content-type', register.contentType);
  response.end(await register.metrics());
});
server.listen(process.env.PORT ?? 3000, '127.0.0.1', () => console.log(JSON.stringify(server.address())));
