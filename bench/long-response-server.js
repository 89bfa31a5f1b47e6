// Answers each request with 128 MB of text, then prints the longest time for which the loop stood still.
const http = require('node:http');

const text = Buffer.alloc(2 ** 27, process.argv[2]).toString();

const server = http.createServer((_request, response) => {
  let before = performance.now();
  let stall = 0;
  const beat = () => {
    const now = performance.now();
    stall = Math.max(stall, now - before);
    before = now;
  };
  const timer = setInterval(beat, 1);
  response.on('close', () => {
    beat();
    clearInterval(timer);
    console.log(JSON.stringify({ stall }));
  });
  response.end(text);
});
server.listen(0, '127.0.0.1', () => console.log(JSON.stringify({ port: server.address().port })));
