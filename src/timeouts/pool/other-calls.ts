// File calls that do not go through the fs binding: directory handles, watchers, `require` and a few of `process`.
import Module from 'node:module';
import { isAbsolute } from 'node:path';
import { type Method, wrap } from '../wrap.js';
import { FileTask } from './file-task.js';
import { isOrdinary } from './files.js';
import type { Functions } from './native.js';
import { NO_REQUEST, type Operation, operation } from './operations.js';
import { guard } from './sync-calls.js';
import type { Outcome } from './task.js';
import { toFile } from './whole-files.js';

const OPEN_DIRECTORY = operation('opendir', NO_REQUEST, { content: true, roams: true });
const READ_DIRECTORY = operation('scandir', NO_REQUEST, { content: true, roams: true });
const OPEN_FILE = operation('open', NO_REQUEST, { content: true });

type FileOf = (receiver: { path: unknown }, args: unknown[]) => unknown;
const firstArgument: FileOf = (_, args) => toFile(args[0]);
const ownPath: FileOf = (directory) => directory?.path;

function guardSync(owner: Functions, name: string, kind: Operation, fileOf: FileOf = firstArgument): void {
  guard(owner, name, { operation: kind, fileOf });
}

/** For a function that takes a callback last or, if `mayPromise`, returns a promise without one. */
function asTask(kind: Operation, fileOf: FileOf, mayPromise: boolean): (original: Method) => Method {
  return (original) =>
    function (this: { path: unknown }, ...args: unknown[]): unknown {
      const callback = args.at(-1);
      const task = new FileTask(kind, fileOf(this, args), undefined, undefined);
      if (typeof callback === 'function') {
        task.callsBack((outcome) => callback(...outcome));
        const finish = (...outcome: Outcome): void => task.finish(outcome);
        task.submit([], () => original.call(this, ...args.slice(0, -1), finish));
        return undefined;
      }
      if (!mayPromise) return original.apply(this, args);
      const promise = task.promises();
      task.submit([], () => task.follow(original.apply(this, args)));
      return promise;
    };
}

function guardDirectories(prototype: Functions): void {
  guardSync(prototype, 'readSync', READ_DIRECTORY, ownPath);
  wrap(prototype, 'read', asTask(READ_DIRECTORY, ownPath, true));
  wrap(
    prototype,
    'entries',
    (original) =>
      function (this: { path: unknown }): unknown {
        const iterator = original.call(this);
        const next = asTask(READ_DIRECTORY, () => this.path, true)(iterator.next);
        return Object.defineProperty(iterator, 'next', { value: next, writable: true, configurable: true });
      },
  );
  Object.defineProperty(prototype, Symbol.asyncIterator, { value: prototype.entries });
}

/** A blob opens its file on the event loop each time that it is read, and then reads it in the pool. */
function guardBlob(blob: Functions, file: unknown): Functions {
  if (isOrdinary(file)) return blob;
  for (const name of ['arrayBuffer', 'bytes', 'text']) {
    const original = blob[name];
    if (original === undefined) continue;
    const read = (): Promise<unknown> => {
      const reading = original.call(blob);
      // If the open is stopped, the caller gets the TimeoutError and never this promise.
      reading.catch(() => {});
      return reading;
    };
    const holder = { read };
    guardSync(holder, 'read', OPEN_FILE, () => file);
    Object.defineProperty(blob, name, {
      value: async () => holder.read(),
      writable: true,
      configurable: true,
    });
  }
  return blob;
}

/** Node 20's `require` holds on to the unguarded `stat`, and would take one that was ended for "not found". */
function guardModuleSearch(): void {
  if (!process.versions.node.startsWith('20.')) return;
  const fileOf: FileOf = (_, [request]) =>
    typeof request === 'string' && isAbsolute(request) ? request : undefined;
  guardSync(Module as unknown as Functions, '_findPath', operation('stat', NO_REQUEST), fileOf);
}

export function guardOtherCalls(fs: Functions): void {
  guardModuleSearch();
  guardSync(fs, 'opendirSync', OPEN_DIRECTORY);
  wrap(fs, 'opendir', asTask(OPEN_DIRECTORY, firstArgument, false));
  guardDirectories((fs.Dir as Method).prototype);
  guardSync(fs, 'watch', operation('watch', NO_REQUEST));
  guardSync(fs, 'openAsBlob', operation('stat', NO_REQUEST));
  wrap(
    fs,
    'openAsBlob',
    (original) =>
      (...args) =>
        original(...args).then((blob: Functions) => guardBlob(blob, toFile(args[0]))),
  );
  const methods = process as unknown as Functions;
  guardSync(methods, 'loadEnvFile', OPEN_FILE);
  guardSync(methods, 'chdir', operation('chdir', NO_REQUEST));
}

export function guardOtherPromises(promises: Functions): void {
  wrap(promises, 'opendir', asTask(OPEN_DIRECTORY, firstArgument, true));
}
