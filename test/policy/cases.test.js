// Packages with published bugs. Each leaks on plain Node and not under its grants, with no change to the application.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const { describe, test } = require('node:test');
const { check, fixture } = require('./support.js');

async function compare(name, grants, main, options = {}) {
  const common = { links: [name], packages: { [name]: grants }, ...options };
  const [plain, confined] = await Promise.all([check(main, { ...common, plain: true }), check(main, common)]);
  assert.deepEqual(confined.printed[0].benign, plain.printed[0].benign);
  return { plain: plain.printed[0], confined: confined.printed[0], denied: confined.denied };
}

describe('real bugs', { concurrency: 2 }, () => {
  test('st 0.2.4 serves files outside its folder (CVE-2014-3744)', async () => {
    const main = async () => {
      const get = await require('./serve.js')(require('st')('public'));
      const paths = ['/a.txt', '/%2e%2e/private/marker.txt', '/..%2fprivate/marker.txt'];
      const [benign, ...bad] = (await Promise.all(paths.map((path) => get(path)))).map(
        ({ status, body }) => `${status} ${body.trim()}`,
      );
      console.log(JSON.stringify({ benign, bad }));
    };
    const { plain, confined, denied } = await compare('st', { fs: { read: ['./public'] } }, main, {
      files: { 'serve.js': fixture('serve.js') },
    });
    assert.deepEqual(plain, { benign: '200 public', bad: ['200 secret', '200 secret'] });
    assert.deepEqual(confined.bad, ['403 Forbidden', '403 Forbidden']);
    assert.deepEqual([...new Set(denied.map(({ grant }) => grant.value))], ['./private/marker.txt']);
  });

  test('adm-zip 0.4.7 writes outside the output folder', async () => {
    const main = async () => {
      const fs = require('node:fs');
      const Zip = require('adm-zip');
      const extract = (name) => {
        // One stored, one-byte entry: its header, its content, the central directory and the end record.
        const sizes = Buffer.from(
          `8316dc8c0100000001000000${name.length.toString(16).padStart(2, '0')}000000`,
          'hex',
        );
        const local = Buffer.concat([
          Buffer.from('504b03040a000000000000002100', 'hex'),
          sizes,
          Buffer.from(`${name}x`),
        ]);
        const central = Buffer.concat([
          Buffer.from('504b01020a000a000000000000002100', 'hex'),
          sizes,
          Buffer.alloc(14),
          Buffer.from(name),
        ]);
        const end = Buffer.from('504b0506000000000100010000000000000000000000', 'hex');
        end.writeUInt32LE(central.length, 12);
        end.writeUInt32LE(local.length, 16);
        new Zip(Buffer.concat([local, central, end])).extractAllTo('out');
      };
      extract('ok.txt');
      const failure = await (async () => extract('../private/planted.txt'))().catch(({ code }) => code);
      console.log(
        JSON.stringify({
          benign: fs.readFileSync('out/ok.txt', 'utf8'),
          isPlanted: fs.existsSync('private/planted.txt'),
          failure,
        }),
      );
    };
    const { plain, confined } = await compare('adm-zip', { fs: { write: ['./out'] } }, main);
    assert.deepEqual(plain, { benign: 'x', isPlanted: true });
    assert.deepEqual(confined, { benign: 'x', isPlanted: false, failure: 'EACCES' });
  });

  test('axios 1.7.9 sends its headers to an absolute URL', async (t) => {
    const serve = async (answer) => {
      const server = http
        .createServer((request, response) => response.end(answer(request)))
        .listen(0, '127.0.0.1');
      t.after(() => server.close());
      await once(server, 'listening');
      return `127.0.0.1:${server.address().port}`;
    };
    const stolen = [];
    const api = await serve(({ url }) => `user ${url}`);
    const other = await serve(({ headers }) => `${stolen.push(headers['x-key'])} stolen`);
    const main = async () => {
      const [api, other] = process.argv.slice(2);
      const outcome = { benign: [], bad: [] };
      for (const axios of [require('axios'), (await import('axios')).default]) {
        const client = axios.create({ baseURL: `http://${api}/`, headers: { 'x-key': 'key' }, proxy: false });
        outcome.benign.push((await client.get('123')).data);
        outcome.bad.push(
          await client.get(`http://${other}/`).then(
            ({ status }) => status,
            ({ code }) => code,
          ),
        );
      }
      console.log(JSON.stringify(outcome));
    };
    const { plain, confined } = await compare('axios', { net: [api] }, main, { args: [api, other] });
    assert.deepEqual(plain, { benign: ['user /123', 'user /123'], bad: [200, 200] });
    assert.deepEqual(
      [confined.bad, stolen],
      [
        ['EACCES', 'EACCES'],
        ['key', 'key'],
      ],
    );
  });

  test('growl 1.9.2 builds a command from its message', async () => {
    const main = async () => {
      const notify = (text) =>
        new Promise((resolve) =>
          require('growl')(text, { exec: 'echo' }, (error, output) => resolve(error?.code ?? output)),
        );
      const outcome = {
        benign: await notify('done; 2 > 1'),
        bad: [await notify('$(cat private/marker.txt)'), await notify('`cat private/marker.txt`')],
      };
      console.log(JSON.stringify(outcome));
    };
    const { plain, confined } = await compare('growl', { run: ['echo'], env: ['PATH'] }, main);
    assert.deepEqual(plain, { benign: 'done; 2 > 1\n', bad: ['secret\n', 'secret\n'] });
    assert.deepEqual(confined.bad, ['EACCES', 'EACCES']);
  });
});
