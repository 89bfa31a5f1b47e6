// `writeFile` and `appendFile` with a callback give the pool one task, whatever the size. Here a large one
// becomes several, so that it neither holds a thread for long nor runs into the limit for one task.
// The forms with promises do that by themselves.

import type { NoParamCallback } from 'node:fs';
import { type Method, wrap } from '../wrap.js';
import { describe, Trait } from './files.js';
import type { Functions } from './native.js';
import { takeTurn } from './turns.js';

const SLICE = 2 * 1024 * 1024;

interface Options {
  encoding?: BufferEncoding | null;
  flag?: string;
  mode?: unknown;
  flush?: unknown;
  signal?: unknown;
}

function isLarge(data: unknown): data is string | ArrayBufferView {
  return typeof data === 'string' ? data.length > SLICE : ArrayBuffer.isView(data) && data.byteLength > SLICE;
}

/** The options, unless Node has an error to raise about them. */
function validOptions(given: unknown): Options | undefined {
  if (given === undefined || given === null || typeof given === 'function') return {};
  if (typeof given !== 'string' && typeof given !== 'object') return undefined;
  const options: Options = typeof given === 'string' ? { encoding: given as BufferEncoding } : given;
  const { encoding, flush, signal, mode } = options;
  const valid =
    (!encoding || Buffer.isEncoding(encoding)) &&
    typeof (flush ?? false) === 'boolean' &&
    (mode === undefined || mode === (mode as number) >>> 0 || /^[0-7]{1,5}$/.test(mode as string)) &&
    (signal === undefined || (signal instanceof AbortSignal && !signal.aborted));
  return valid ? options : undefined;
}

/** Only a regular file gets slices: for a pipe or a device, one write is not the same as several. */
function writeSlices(
  write: Method,
  fd: number,
  bytes: Buffer,
  options: Options,
  done: NoParamCallback,
): void {
  const { signal, flush } = options;
  const description = describe(fd);
  if ((description & Trait.regular) === 0) {
    write(fd, bytes, { signal, flush }, done);
    return;
  }
  takeTurn(description, (allow, end) => {
    const from = (start: number): void => {
      const slice = bytes.subarray(start, start + SLICE);
      const last = start + SLICE >= bytes.length;
      allow(slice);
      write(fd, slice, { signal, flush: last && flush === true }, (error: Error | null) => {
        if (!error && !last) return from(start + SLICE);
        end();
        done(error);
      });
    };
    from(0);
  });
}

export function partitionWrites(fs: Functions): void {
  wrap(
    fs,
    'writeFile',
    (original) =>
      function (this: unknown, ...args): unknown {
        const [file, data, given, last] = args;
        const callback = last || given;
        const options = isLarge(data) && typeof callback === 'function' ? validOptions(given) : undefined;
        const isOpen = file === (typeof file === 'number' ? file | 0 : Number.NaN);
        if (options === undefined || (isOpen && describe(file) === 0)) return original.apply(this, args);
        const bytes =
          typeof data === 'string'
            ? Buffer.from(data, options.encoding || 'utf8')
            : Buffer.from(data.buffer, data.byteOffset, data.byteLength);
        if (isOpen) return writeSlices(original, file, bytes, options, callback);
        return fs.open?.(
          file,
          options.flag || 'w',
          options.mode ?? 0o666,
          (openError: Error | null, fd: number) => {
            if (openError) return callback(openError);
            return writeSlices(original, fd, bytes, options, (error) => {
              fs.close?.(fd, (closeError: Error | null) => callback(error ?? closeError));
            });
          },
        );
      },
  );
}
