const express = require('express');

const app = express().use(express.json());
app.use('/static', express.static('public'));
app.get('/users/:id', (request, response) => response.json({ id: request.params.id }));
const server = app.listen(0, '127.0.0.1', () => {
  console.log(JSON.stringify({ port: server.address().port }));
});
