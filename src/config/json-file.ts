import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import {
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { type ErrorCode, ParapetError } from '../errors.js';

const MAX_BYTES = 5 * 1024 * 1024;
const MAX_DEPTH = 64;

/** A JSON file as people save it: any common encoding, with comments and trailing commas. */
export interface JsonFile {
  /** The decoded text, without a byte-order mark. */
  text: string;
  /** The content; an empty object when the file holds only space and comments. */
  value: unknown;
  /** The line of the key at `path`, or of the nearest one above it that exists. */
  lineOf(path: readonly string[]): number;
}

/** Reads one byte past the limit at most, since a pipe or a device has no size to ask for. */
function readBounded(file: string): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(
      Math.min(Number(fstatSync(descriptor, { bigint: true }).size) || MAX_BYTES, MAX_BYTES) + 1,
    );
    let length = 0;
    for (let read = 1; read > 0 && length < bytes.length; length += read) {
      read = readSync(descriptor, bytes, length, bytes.length - length, null);
    }
    return bytes.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

/** JSON starts with an ASCII character, so a zero byte beside it gives away UTF-16 without a mark. */
function decode(bytes: Buffer): string {
  const even = bytes.subarray(0, bytes.length & ~1);
  if (bytes[0] === 0xff || bytes[1] === 0) return even.toString('utf16le');
  if (bytes[0] === 0xfe || bytes[0] === 0) return even.swap16().toString('utf16le');
  const text = bytes.toString('utf8');
  return Buffer.from(text).equals(bytes) ? text : new TextDecoder('windows-1252').decode(bytes);
}

/** The parser recurses, so depth is counted on the tokens first. */
function isTooDeep(text: string): boolean {
  const scanner = createScanner(text, true);
  let depth = 0;
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const first = text[scanner.getTokenOffset()];
    if ((first === '{' || first === '[') && ++depth > MAX_DEPTH) return true;
    if (first === '}' || first === ']') depth = Math.max(0, depth - 1);
  }
  return false;
}

function findRepeatedKey(node: Node): Node | undefined {
  const seen = new Set<unknown>();
  for (const child of node.children ?? []) {
    const key = child.type === 'property' ? child.children?.[0] : undefined;
    if (key !== undefined && seen.has(key.value)) return key;
    seen.add(key?.value);
    const nested = findRepeatedKey(child);
    if (nested !== undefined) return nested;
  }
  return undefined;
}

function offsetOf(node: Node | undefined, [step, ...rest]: readonly string[]): number | undefined {
  if (node === undefined || step === undefined) return undefined;
  const isList = node.type === 'array';
  const entry = node.children?.find(
    (child, index) => (isList ? `${index}` : child.children?.[0]?.value) === step,
  );
  return offsetOf(isList ? entry : entry?.children?.[1], rest) ?? entry?.offset;
}

function describeSyntax(text: string, { error, offset }: ParseError, line: string): string {
  const problem = printParseErrorCode(error)
    .replace(/(?<=.)(?=[A-Z])/g, ' ')
    .toLowerCase();
  const found = text.slice(offset, offset + 30).split(/[\r\n]/)[0] ?? '';
  let advice = 'Keys and text take straight double quotes, and entries are separated by commas.';
  if (/:\s*\d+,\d/.test(line)) advice = 'Write a number with a point and no commas, such as 1.5.';
  else if (problem.includes('escape')) advice = 'Write a backslash in text twice, or use "/".';
  return `${problem} at ${found === '' ? 'the end' : JSON.stringify(found)}. ${advice}`;
}

/** Any problem is a `ParapetError` with `code` that names the file and the line. */
export function readJsonFile(file: string, code: ErrorCode = 'ERR_PARAPET_CONFIG'): JsonFile {
  let bytes: Buffer;
  try {
    bytes = readBounded(file);
  } catch (cause) {
    throw new ParapetError(code, `cannot read ${file}: ${(cause as Error).message}`, { cause });
  }
  if (bytes.length > MAX_BYTES) throw new ParapetError(code, `${file} is larger than the limit of 5 MB.`);
  const text = decode(bytes).replace(/^\uFEFF+/, '');
  if (isTooDeep(text)) throw new ParapetError(code, `${file} is nested more than ${MAX_DEPTH} levels deep.`);

  const lineAt = (offset: number): number => text.slice(0, offset).split(/\r\n?|\n/).length;
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0] !== undefined) {
    const line = lineAt(errors[0].offset);
    const source = text.split(/\r\n?|\n/, line).at(-1) ?? '';
    throw new ParapetError(code, `${file}, line ${line}: ${describeSyntax(text, errors[0], source)}`);
  }
  const repeated = tree && findRepeatedKey(tree);
  if (repeated !== undefined) {
    const problem = `${JSON.stringify(repeated.value)} is given twice. Keep one of them.`;
    throw new ParapetError(code, `${file}, line ${lineAt(repeated.offset)}: ${problem}`);
  }
  return { text, value: tree ? getNodeValue(tree) : {}, lineOf: (path) => lineAt(offsetOf(tree, path) ?? 0) };
}
