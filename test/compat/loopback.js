// Loaded in both runs of a suite whose servers name no host, so that they listen on loopback only.
const { Server } = require('node:net');

const { listen } = Server.prototype;
Server.prototype.listen = function (port, ...rest) {
  const namesNoHost = typeof port === 'number' && typeof rest[0] !== 'string';
  return namesNoHost ? listen.call(this, port, '127.0.0.1', ...rest) : listen.call(this, port, ...rest);
};
