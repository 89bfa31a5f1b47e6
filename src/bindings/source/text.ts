import { isUtf8 } from 'node:buffer';

type Encoding = 'utf8' | 'latin1' | 'utf16le' | 'utf16be';

/** A file's text without its byte-order mark, and what is needed to write the same bytes back. */
export interface Decoded {
  text: string;
  encoding: Encoding;
  mark: Buffer;
}

const MARKS: [Encoding, Buffer][] = [
  ['utf8', Buffer.from([0xef, 0xbb, 0xbf])],
  ['utf16le', Buffer.from([0xff, 0xfe])],
  ['utf16be', Buffer.from([0xfe, 0xff])],
];

/** Source code starts with ASCII, so UTF-16 shows as a zero in every other byte. */
function guessEncoding(bytes: Buffer): Encoding {
  if (bytes[0] && bytes[1] === 0 && bytes[3] === 0) return 'utf16le';
  if (bytes[0] === 0 && bytes[1] && bytes[2] === 0) return 'utf16be';
  return 'utf8';
}

export function decode(bytes: Buffer): Decoded {
  const [encoding, mark] = MARKS.find(([, start]) => start.equals(bytes.subarray(0, start.length))) ?? [
    guessEncoding(bytes),
    Buffer.alloc(0),
  ];
  const body = bytes.subarray(mark.length);
  // Latin-1 maps every byte to a character, so any 8-bit code page survives a rewrite.
  if (encoding === 'utf8' ? !isUtf8(body) : body.length % 2 === 1) {
    return { text: body.toString('latin1'), encoding: 'latin1', mark };
  }
  const text =
    encoding === 'utf16be' ? Buffer.from(body).swap16().toString('utf16le') : body.toString(encoding);
  return { text, encoding, mark };
}

export function encode({ text, encoding, mark }: Decoded): Buffer {
  const body = encoding === 'utf16be' ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, encoding);
  return Buffer.concat([mark, body]);
}

/** Converts between offsets and lines. LF, CRLF and a lone CR each end a line. */
export class Lines {
  readonly #text: string;
  readonly #starts: number[] = [0];

  constructor(text: string) {
    this.#text = text;
    for (const match of text.matchAll(/\r\n?|\n/g)) this.#starts.push(match.index + match[0].length);
  }

  /** Both count from 1, and a tab is one column. */
  position(offset: number): { line: number; column: number } {
    let low = 0;
    let high = this.#starts.length;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.#starts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - (this.#starts[low] as number) + 1 };
  }

  text(line: number): string {
    return this.#text.slice(this.#starts[line - 1], this.#starts[line]).trimEnd();
  }
}
