// Loaded in both runs of a suite whose servers name no host, so that they listen on loopback only.
// A host given to `listen` itself would be looked up first, and supertest reads the port at once.
const { Server } = require('node:net');

const { _listen2: bind } = Server.prototype;
Server.prototype._listen2 = function (address, port, family, ...rest) {
  return bind.call(this, address ?? '127.0.0.1', port, family, ...rest);
};
