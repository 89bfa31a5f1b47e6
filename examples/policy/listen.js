const http = require('node:http');

/** Serves `handler` on loopback, on the port in PORT or any free one, and prints that port. */
module.exports = function listen(handler) {
  const server = http.createServer(handler).listen(process.env.PORT ?? 0, '127.0.0.1', () => {
    console.log(JSON.stringify({ port: server.address().port }));
  });
};
