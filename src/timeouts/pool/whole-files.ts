// The public functions that read or write a whole file. Their steps are guarded one by one at the binding;
// here they learn which call they belong to.

import { fileURLToPath } from 'node:url';
import { type Method, wrap } from '../wrap.js';
import { callsByDescriptor } from './file-task.js';
import { entered } from './fs-binding.js';
import type { Functions } from './native.js';
import { WholeCall } from './task.js';

/** A path or descriptor as the binding will get it. What Node is going to reject gives nothing. */
export function toFile(file: unknown): unknown {
  if (typeof file !== 'object' || file instanceof Uint8Array) return file;
  try {
    return fileURLToPath(file as URL);
  } catch {
    return undefined;
  }
}

function enter(original: Method, receiver: unknown, args: unknown[], call?: WholeCall): unknown {
  entered.file = toFile(args[0]);
  entered.call = call;
  try {
    return original.apply(receiver, args);
  } finally {
    entered.file = entered.call = undefined;
  }
}

const namingFile = (original: Method): Method =>
  function (this: unknown, ...args: unknown[]): unknown {
    return enter(original, this, args);
  };

/** The handle stays open afterwards, and its other reads have limits of their own. */
async function readHandle(handle: { fd: number }, read: () => unknown): Promise<unknown> {
  const { fd } = handle;
  const call = new WholeCall(false);
  callsByDescriptor.set(fd, call);
  try {
    return await read();
  } finally {
    if (callsByDescriptor.get(fd) === call) callsByDescriptor.delete(fd);
  }
}

/** Node does not export the class of file handles, so it is taken from the first one. */
function guardHandles(promises: Functions): void {
  let guarded = false;
  const guardFirst = (handle: object): object => {
    if (guarded) return handle;
    guarded = true;
    wrap(
      Object.getPrototypeOf(handle),
      'readFile',
      (original) =>
        function (this: { fd: number }, ...args) {
          return readHandle(this, () => original.apply(this, args));
        },
    );
    return handle;
  };
  wrap(
    promises,
    'open',
    (original) =>
      function (this: unknown, ...args): unknown {
        const opening = original.apply(this, args);
        return guarded ? opening : opening.then(guardFirst);
      },
  );
}

/** `hasJobs` if this Node reads and writes small files in one task, which does not tell its path. */
export function guardWholeFiles(fs: Functions, hasJobs: boolean): void {
  if (hasJobs) for (const name of ['readFile', 'writeFile']) wrap(fs, name, namingFile);
}

export function guardPromisedWholeFiles(promises: Functions, hasJobs: boolean): void {
  if (hasJobs) for (const name of ['writeFile', 'appendFile']) wrap(promises, name, namingFile);
  wrap(
    promises,
    'readFile',
    (original) =>
      function (this: unknown, ...args): unknown {
        const [file, options] = args;
        if (typeof file?.fd === 'number') return readHandle(file, () => original.apply(this, args));
        return enter(original, this, args, new WholeCall(options?.buffer === undefined));
      },
  );
  guardHandles(promises);
}
