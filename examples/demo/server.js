// An ordinary Express server, which knows nothing of Parapet. Each library has a published stall.
const express = require('express');
const fileType = require('file-type');
const { marked } = require('marked');
const { rrulestr } = require('rrule');
const { z } = require('zod');

const app = express();
app.use(express.raw({ type: () => true }));

app.get('/health', (_req, res) => res.send('ok'));
app.post('/signup', (req, res) => res.json(z.string().email().safeParse(`${req.body}`)));
app.post('/preview', (req, res) => res.type('text').send(marked.parse(`${req.body}`)));
app.post('/calendar', (req, res) => res.json(rrulestr(`${req.body}`).after(new Date('2025-03-01'))));
app.post('/upload', async (req, res) => res.json(await fileType.fromBuffer(req.body)));

const server = app.listen(0, '127.0.0.1', () => console.log(server.address().port));
