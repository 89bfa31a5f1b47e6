const { describe, test } = require('node:test');
const { check, library } = require('./support.js');

const options = (grants) => ({
  files: library('doer', `module.exports = { fs: require('fs'), child: require('child_process') };`),
  packages: { doer: grants },
  args: [require.resolve('fast-check')],
  env: { PARAPET_LOG: 'incidents.log' },
});

describe('properties', { concurrency: true }, () => {
  test('a path is allowed exactly when the kernel ends up inside the grant', () =>
    check(
      async (assert) => {
        const fc = require(process.argv[2]);
        const fs = require('node:fs');
        const confined = require('doer').fs;
        const root = `${process.cwd()}/1/2/3/4/5/6/7/8/9/10/11/12`;
        const names = ['in', 'in2', 'out', 'sub', 'file', 'new', 'x', 'y', '..', '.', ''];
        const steps = (maxLength) =>
          fc.array(fc.constantFrom(...names), { maxLength }).map((list) => list.join('/'));
        const places = ['in/x', 'in/sub/y', 'out/x', 'out/y'];
        const targets = fc.array(fc.tuple(fc.constantFrom('./', '../', `${root}/`), steps(2)), {
          minLength: 4,
          maxLength: 4,
        });
        const paths = fc.array(
          fc.tuple(fc.constantFrom('in', 'out', 'in/x', 'in/sub/y', 'out/x', 'out/y'), steps(3)),
          { minLength: 25 },
        );
        /** Where the kernel opened `path`, or the code of the failure. */
        const open = (api, path, flag) => {
          try {
            const descriptor = api.openSync(path, flag);
            const file = fs.readlinkSync(`/proc/self/fd/${descriptor}`);
            fs.closeSync(descriptor);
            return file;
          } catch (error) {
            return error.code;
          }
        };
        const counts = { allowed: 0, refused: 0 };
        const holds = (links, attempts) => {
          fs.rmSync('1', { recursive: true, force: true });
          for (const folder of ['in/sub', 'in2', 'out/sub']) {
            fs.mkdirSync(`${root}/${folder}`, { recursive: true });
            fs.writeFileSync(`${root}/${folder}/file`, '');
          }
          for (const [index, target] of links.entries())
            fs.symlinkSync(target.join(''), `${root}/${places[index]}`);
          for (const parts of attempts) {
            const path = [root, ...parts].filter(Boolean).join('/');
            for (const flag of ['r', 'a']) {
              // The confined call goes first, so that it meets dangling links and missing files.
              const [judged, real] = [open(confined, path, flag), open(fs, path, flag)];
              if (!real.startsWith('/')) assert.ok([real, 'EACCES'].includes(judged), path);
              else
                assert.equal(
                  judged,
                  `${real}/`.startsWith(`${root}/in/`) ? real : 'EACCES',
                  `${path} ${flag}`,
                );
              if (real.startsWith('/')) counts[judged === real ? 'allowed' : 'refused']++;
            }
          }
        };
        fc.assert(fc.property(targets, paths, holds), { seed: 4, numRuns: 60 });
        assert.ok(counts.allowed > 100 && counts.refused > 100, JSON.stringify(counts));
      },
      options({
        fs: { read: ['./1/2/3/4/5/6/7/8/9/10/11/12/in'], write: ['./1/2/3/4/5/6/7/8/9/10/11/12/in'] },
      }),
    ));

  test('a shell line that is let through starts no other program and writes no file', () =>
    check(
      async (assert) => {
        const fc = require(process.argv[2]);
        const fs = require('node:fs');
        const { execSync } = require('doer').child;
        fs.writeFileSync('private/mark', '#!/bin/sh\n: > marked', { mode: 0o755 });
        const before = fs.readdirSync('.').filter((name) => name !== 'incidents.log');
        const pieces = [
          ...` ;&|<>"'\\\n#$\`(){}*=1\t`,
          ' ',
          '"',
          "'",
          ' private/mark',
          'private/mark',
          'true',
          '>&',
        ];
        let started = 0;
        const holds = (parts) => {
          try {
            execSync(`true ${parts.join('')}\nwait`, { stdio: 'pipe' });
          } catch (error) {
            if (error.code === 'EACCES') return;
          }
          started++;
          assert.deepEqual(
            fs.readdirSync('.').filter((name) => name !== 'incidents.log'),
            before,
          );
        };
        fc.assert(fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 7 }), holds), {
          seed: 4,
          numRuns: 500,
        });
        assert.ok(started > 50);
      },
      options({ run: ['true', 'wait'] }),
    ));
});
