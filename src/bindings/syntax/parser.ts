import path from 'node:path';
import { Language, type Node, Parser, type TreeCursor } from 'web-tree-sitter';
import { isWord, type Token } from '../source/tokens.js';
import type { Name, Span } from './tree.js';

/** A named node of the grammar, copied out of WebAssembly, where each look at a node is a costly call. */
export interface Raw extends Span {
  type: string;
  field: string | null;
  children: Raw[];
}

/** Their parts are read from the tokens, so there is no need to copy them. */
const LEAF =
  /identifier$|_literal$|^(?:template_(?:type|function|method)|type_descriptor|primitive_type|sized_type_specifier|sizeof_expression|concatenated_string)$/;

let parser: Parser;
let types: { name: string; named: boolean; leaf: boolean }[];

export async function loadParser(): Promise<void> {
  if (parser) return;
  await Parser.init();
  const language = await Language.load(path.join(__dirname, '../tree-sitter-cpp.wasm'));
  parser = new Parser().setLanguage(language);
  types = Array.from({ length: language.nodeTypeCount }, (_, id) => {
    const name = language.nodeTypeForId(id) ?? '';
    return {
      name,
      named: language.nodeTypeIsNamed(id),
      leaf: LEAF.test(name) && name !== 'compound_literal',
    };
  });
}

/** A token as the parser is given it, with the space that follows. */
function wordAt({ text }: Pick<Token, 'text'>, index: number, tokens: Pick<Token, 'text'>[]): string {
  const before = tokens[index - 1]?.text;
  // The name of an operator becomes an ordinary one, which the grammar accepts in more places.
  if (text === 'operator' && !isWord(tokens[index + 1]?.text)) return text;
  if (before === 'operator' && !isWord(text)) return text === '(' || text === '[' ? '_' : '_ ';
  if ((before === '(' || before === '[') && tokens[index - 2]?.text === 'operator') return '_ ';
  // The grammar has no pointers to members, and a plain member serves as well.
  if (text === '->*') return '-> ';
  if (text === '*' && before === '.') return ' ';
  // It fails on the star in `new char*[n]`.
  if (text === '*' && tokens[index + 1]?.text === '[' && isWord(before)) return ' ';
  // Nor does it take `= {}` as a default argument.
  const isDefault = (at: number): boolean =>
    tokens[at - 1]?.text === '=' && tokens[at + 1]?.text === '}' && /^[,)]$/.test(tokens[at + 2]?.text ?? '');
  if (text === '{' && isDefault(index)) return '0';
  if (text === '}' && before === '{' && isDefault(index - 1)) return ' ';
  if (text.length > 1 && text.endsWith('"')) return '"" ';
  // Line ends help the parser to recover from an error.
  return text === ';' || text === '{' || text === '}' ? `${text}\n` : `${text} `;
}

/** The syntax tree of a list of tokens, with positions as indexes into that list plus `shift`. */
export class Parsed implements Disposable {
  readonly root: Node;
  readonly #tokenAt: Int32Array;

  constructor(tokens: Pick<Token, 'text'>[], shift = 0) {
    const words = tokens.map(wordAt);
    const source = words.join('');
    this.#tokenAt = new Int32Array(source.length + 2).fill(tokens.length + shift);
    let offset = 0;
    for (const [index, word] of words.entries()) {
      this.#tokenAt.fill(index + shift, offset, offset + word.length);
      offset += word.length;
    }
    const deadline = performance.now() + 5000 + source.length / 50;
    const tree = parser.parse(source, null, { progressCallback: () => performance.now() > deadline });
    if (!tree) {
      parser.reset();
      throw new RangeError('parsing takes too long');
    }
    this.root = tree.rootNode;
  }

  span({ startIndex, endIndex }: Node | TreeCursor): Span {
    return { from: this.#tokenAt[startIndex] ?? 0, to: (this.#tokenAt[endIndex - 1] ?? 0) + 1 };
  }

  copy(node: Node): Raw {
    const cursor = node.walk();
    try {
      return this.#copy(cursor, node.type, false);
    } finally {
      cursor.delete();
    }
  }

  #copy(cursor: TreeCursor, type: string, leaf: boolean): Raw {
    const { from, to } = this.span(cursor);
    const raw: Raw = { type, field: cursor.currentFieldName, from, to, children: [] };
    if (leaf || !cursor.gotoFirstChild()) return raw;
    do {
      const child = types[cursor.nodeTypeId];
      if (child?.named) raw.children.push(this.#copy(cursor, child.name, child.leaf));
    } while (cursor.gotoNextSibling());
    cursor.gotoParent();
    return raw;
  }

  [Symbol.dispose](): void {
    this.root.tree.delete();
  }
}

export function field(raw: Raw | undefined, name: string): Raw | undefined {
  return raw?.children.find((child) => child.field === name);
}

/** Splits a qualified name. The types are those of the last template argument list in it. */
export function nameOf(tokens: Token[], { from, to }: Span): Name {
  if (to - from === 1) return { name: tokens[from]?.text ?? '', scope: '', types: '' };
  const words: string[] = [];
  let types = '';
  let depth = 0;
  for (const { text } of tokens.slice(from, to)) {
    if (words.at(-1)?.startsWith('operator') && !isWord(text) && text !== '::')
      words[words.length - 1] += text;
    else if (text === '<' && depth++ === 0) types = '';
    else if (depth > 0) {
      if (text === '>' || text === '>>') depth -= text.length;
      if (depth > 0) types += isWord(text) && /\w$/.test(types) ? ` ${text}` : text;
    } else if (words.at(-1) === '~') words[words.length - 1] += text;
    else if (text !== '::' && text !== 'template') words.push(text);
  }
  return { name: words.pop() ?? '', scope: words.join('::'), types };
}
