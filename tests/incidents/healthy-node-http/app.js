const server = require('http').createServer((request, response) =>
  response.end(JSON.stringify(Array.from({ length: 200 }, (_, id) => ({ id, url: request.url })))));

server.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
