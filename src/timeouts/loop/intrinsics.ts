import { Script } from 'node:vm';
import type { NativeLoop } from './native.js';

function isAllowedAlready(): boolean {
  try {
    return Boolean(new Script('%IsSmi(0)'));
  } catch {
    return false;
  }
}

/** Evaluates `source`, which may call V8's `%Natives`, and leaves the flag for them as it was. */
export function withNatives(native: NativeLoop, source: string): unknown {
  return native.runWithNatives(source, isAllowedAlready);
}
