// Sends each incident through the application's logger. Needs `npm install pino`.
//   parapet run pino.js, then request /stall
const { subscribe } = require('node:diagnostics_channel');
const http = require('node:http');
const logger = require('pino')();

// `parapet report` finds an incident under this key.
subscribe('parapet:incident', (incident) => {
  logger[incident.action === 'reported' ? 'warn' : 'error']({ incident }, '%s', incident.message);
});

const server = http.createServer((request, response) => {
  while (request.url === '/stall');
  response.end('ok\n');
});
server.listen(process.env.PORT ?? 3000, '127.0.0.1', () => logger.info(server.address(), 'listening'));
