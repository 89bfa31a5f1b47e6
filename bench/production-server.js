// Express with the OpenTelemetry metrics SDK. /search stalls.
const api = require('@opentelemetry/api');
const { MeterProvider, MetricReader } = require('@opentelemetry/sdk-metrics');
const express = require('express');

api.metrics.setGlobalMeterProvider(new MeterProvider({ readers: [new MetricReader()] }));

const app = express();
app.get('/users/:id', (request, response) => response.json({ id: request.params.id }));
app.get('/search', () => {
  for (;;);
});
const server = app.listen(0, '127.0.0.1', () => console.log(JSON.stringify(server.address())));
