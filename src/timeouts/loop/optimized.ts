// A loop check in optimized code has no exception edge, so a throw there would skip its frame's `try`.
import { withNatives } from './intrinsics.js';
import type { NativeLoop } from './native.js';

const sourceOf: () => string = Function.prototype.toString;

/** Words that give a function a handler, written or implied. */
const HANDLER = /\b(?:try|async|await|yield|of|using)\b/;
const FUNCTION = /=>|\bfunction\b/g;

/** Errs towards no. A place outside the text, or a nested function, may mean that code was inlined. */
export function hasNothingToCatch(fn: () => unknown, linesDown: number, column: number): boolean {
  const source = sourceOf.call(fn);
  const head = source.slice(0, source.indexOf('{'));
  if (HANDLER.test(source) || head.includes('*') || source.slice(head.length).search(FUNCTION) >= 0)
    return false;
  const line = source.slice(Math.max(head.indexOf('('), 0)).split('\n')[linesDown];
  return line !== undefined && column >= 0 && column < line.length;
}

export function deoptimize(native: NativeLoop, fn: () => unknown): void {
  (withNatives(native, '(function (fn) { %DeoptimizeFunction(fn); })') as (fn: unknown) => void)(fn);
}

/** A change of coverage mode is the one way to discard all optimized code. It walks the heap. */
export function deoptimizeAll(native: NativeLoop): void {
  if (!process.env.NODE_V8_COVERAGE) {
    withNatives(native, '%DebugTogglePreciseCoverage(true); %DebugTogglePreciseCoverage(false)');
    return;
  }
  // Setting the mode that Node uses clears the counts, so they are saved first.
  (require('node:v8') as typeof import('node:v8')).takeCoverage();
  withNatives(native, '%DebugToggleBlockCoverage(true)');
}
