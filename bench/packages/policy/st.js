const http = require('node:http');
const st = require('st');

const server = http.createServer(st('public')).listen(0, '127.0.0.1', 2048, () => {
  console.log(JSON.stringify({ port: server.address().port }));
});
