// Log lines for the tests of `parapet report`.
const START = Date.parse('2026-03-01T12:00:00Z');
const HOSTILE =
  '/<img src=x onerror="document.title=1"><script>document.title=2</script>\u001b[2J\u009b\u202e\n';

function line(seconds, { file = '/srv/app/routes.js', at = 10, path = '/', route, ...fields } = {}) {
  const message = 'A callback ran past its limit of 1 s';
  const frames = [
    `parse (${file}:${at}:5)`,
    'handle (/srv/app/server.js:31:9)',
    'Server.emit (node:events:524:28)',
  ];
  return `${JSON.stringify({
    version: 1,
    time: new Date(START + seconds * 1000).toISOString(),
    pid: 7,
    type: 'timeout',
    kind: 'callback',
    action: 'stopped',
    message,
    limit: 1000,
    elapsed: 1004,
    location: { file, line: at, column: 5 },
    request: { method: 'GET', path, route },
    stack: [`TimeoutError: ${message}`, ...frames].join('\n    at '),
    ...fields,
  })}\n`;
}

const MARKED = { file: '/srv/app/node_modules/marked/lib/lexer.js', at: 88, package: 'marked' };

/** 20 incidents on 10 lines. */
const SAMPLE = [
  line(0, { ...MARKED, path: '/api/posts/17', route: '/:id' }),
  line(60, { ...MARKED, path: '/api/posts/é', route: '/:id', suppressed: 10, elapsed: 2500 }),
  line(61, { ...MARKED, path: '/api/posts/19' }),
  ...[300, 310, 900].map((seconds) => line(seconds, { path: '/reports/a', route: 'GET /reports/*' })),
  line(400, { path: HOSTILE, file: HOSTILE, package: HOSTILE, message: HOSTILE }),
  line(500, { type: 'denied', kind: 'fs:write', package: 'thumbs', elapsed: undefined }),
  line(510, { type: 'denied', kind: 'fs:write', package: 'thumbs', elapsed: undefined }),
  line(62, { type: 'ban', kind: 'client', client: '192.0.2.1', elapsed: undefined, location: undefined }),
].join('');

module.exports = { HOSTILE, MARKED, SAMPLE, line };
