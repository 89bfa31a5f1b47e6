export interface Range {
  start: number;
  end: number;
}

/** A token that a macro's body produced has the range of the whole use of that macro. */
export interface Token extends Range {
  text: string;
  macro?: string;
}

export interface Directive {
  name: string;
  operands: Token[];
}

export interface Lexed {
  items: (Token | Directive)[];
  comments: Token[];
}

const TOKEN = new RegExp(
  [
    /(\r\n?|\n)/,
    /((?:[^\S\r\n]|\\[ \t]*(?:\r\n?|\n)|\[\[[A-Za-z_][^\]\r\n]*\]\])+)/, // attributes are as good as space
    /(\/\/[^\r\n]*|\/\*[\s\S]*?(?:\*\/|$))/,
    /(?:u8|[uUL])?R"(?<delimiter>[^\s()\\]{0,16})\([\s\S]*?(?:\)\k<delimiter>"|$)/,
    /(?:u8|[uUL])?"[^"\\\r\n]*(?:\\(?:\r\n|[\s\S])[^"\\\r\n]*)*"?/,
    /(?:u8|[uUL])?'(?:[^'\\\r\n]|\\.){1,12}'/,
    /[A-Za-z_$\u00c0-\ud7ff][\w$\u00c0-\ud7ff]*/,
    /\.?\d(?:[eEpP][+-]|'\w|[\w.])*/,
    /\.\.\.|<=>|<<=|>>=|->\*?|::|##|\+\+|--|&&|\|\||<<|>>|[-+*/%&|^!=<>]=|[\s\S]/,
  ]
    .map((part) => part.source)
    .join('|'),
  'y',
);

export function isDirective(item: Token | Directive): item is Directive {
  return 'operands' in item;
}

export function isWord(text: string | undefined): boolean {
  return text !== undefined && /^[A-Za-z_$][\w$]*$/.test(text);
}

export function lex(source: string): Lexed {
  const lexed: Lexed = { items: [], comments: [] };
  let directive: Directive | undefined;
  let atLineStart = true;
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(source); match; match = TOKEN.exec(source)) {
    if (match[1]) {
      directive = undefined;
      atLineStart = true;
    }
    if (match[1] || match[2]) continue;
    const token = { text: match[0], start: match.index, end: TOKEN.lastIndex };
    if (match[3]) {
      lexed.comments.push(token);
      continue;
    }
    if (atLineStart && token.text === '#') {
      directive = { name: '', operands: [] };
      lexed.items.push(directive);
    } else if (directive?.name === '') directive.name = token.text;
    else (directive?.operands ?? lexed.items).push(token);
    atLineStart = false;
  }
  return lexed;
}

/** Tokens as one line of ordinary-looking code. */
export function spell(tokens: Token[]): string {
  let text = '';
  let previous = '';
  for (const token of tokens) {
    const spaced = (word: string): boolean => /^(?:[=!<>]=|&&|\|\||[?:=+])$/.test(word);
    const joinsWords = /[\w$]$/.test(previous) && /^[\w$]/.test(token.text);
    if (text && (joinsWords || previous === ',' || spaced(previous) || spaced(token.text))) text += ' ';
    text += token.text;
    previous = token.text;
  }
  return text;
}
