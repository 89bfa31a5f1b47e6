import type { Node } from 'web-tree-sitter';
import { readings } from '../source/conditionals.js';
import type { Skipped, SourceFile } from '../source/files.js';
import { expandMacros, type MacroTable } from '../source/macros.js';
import { Lines } from '../source/text.js';
import type { Lexed } from '../source/tokens.js';
import { type Context, expressions, spelling } from './expressions.js';
import { field, nameOf, Parsed, type Raw } from './parser.js';
import { innerDeclarator, statement, variable, variables } from './statements.js';
import type { Fn, Span, Unit, Variable } from './tree.js';

/** What one file defines, over all of its `#if` arms. */
export interface Definitions {
  functions: Fn[];
  /** Fields, and variables outside any class, whose owner is ''. */
  variables: { owner: string; variable: Variable; unit: Unit }[];
  bases: Map<string, string[]>;
  aliases: Map<string, string>;
  skipped: Skipped[];
}

const CONTAINER =
  /^(?:translation_unit|namespace_definition|linkage_specification|(?:field_)?declaration_list|template_declaration|friend_declaration|ERROR)$/;
/** A longer declaration is a table of data, which says nothing that the analysis needs. */
const MAX_DECLARATION_TOKENS = 2000;

function lowerFunction(unit: Unit, raw: Raw, owner: string, parent?: Fn): Fn {
  const { from, to } = raw;
  const fn: Fn = {
    unit,
    name: '',
    owner,
    returns: '',
    parameters: [],
    initializers: [],
    body: { kind: 'block', body: [], from, to },
    parent,
    from,
    to,
  };
  const context: Context = { unit, lambda: (lambda) => lowerFunction(unit, lambda, fn.owner, fn) };
  fn.returns = spelling(context, field(raw, 'type'));
  for (let part = field(raw, 'declarator'); part; part = innerDeclarator(part)) {
    const parameters = field(part, 'parameters')?.children;
    const trailing = part.children.find((child) => child.type === 'trailing_return_type');
    if (parameters)
      fn.parameters = parameters.map((each) => variable(context, each, field(each, 'declarator')));
    if (trailing) fn.returns = spelling(context, trailing.children[0]);
    if (part.type === 'pointer_declarator') fn.returns += '*';
    if (!part.type.endsWith('declarator')) {
      const { name, scope } = nameOf(unit.tokens, part);
      fn.name = name;
      fn.owner = scope.split('::').at(-1) || owner;
    }
  }
  for (const each of raw.children.find((child) => child.type === 'field_initializer_list')?.children ?? []) {
    const { name } = nameOf(unit.tokens, each.children[0] ?? each);
    fn.initializers.push({
      name,
      type: '',
      args: expressions(context, each.children.at(-1)),
      from: each.from,
      to: each.to,
    });
  }
  const body = field(raw, 'body') ?? raw.children.find((child) => child.type === 'try_statement');
  if (body) fn.body = statement(context, body);
  return fn;
}

/** The first real error. A missing `;` is none: it follows a macro that is defined outside the package. */
function firstError(node: Node): Node | undefined {
  if (node.isError || (node.isMissing && node.type !== ';')) return node;
  for (const child of node.children) {
    const error = child.hasError && firstError(child);
    if (error) return error;
  }
  return undefined;
}

class Collector {
  readonly found: Definitions = {
    functions: [],
    variables: [],
    bases: new Map(),
    aliases: new Map(),
    skipped: [],
  };
  readonly #seen = new Set<string>();

  read(unit: Unit): void {
    using parsed = new Parsed(unit.tokens);
    this.#visit(unit, parsed, parsed.root, '');
    if (parsed.root.hasError && this.found.functions.length + this.found.skipped.length === 0) {
      this.#skip(unit, parsed.span(firstError(parsed.root) ?? parsed.root));
    }
  }

  /** False if an earlier reading of the file held the very same code. */
  #isNew({ tokens }: Unit, { from, to }: Span): boolean {
    let key = `${tokens[from]?.start}`;
    for (let index = from; index < to; index++) key += ` ${tokens[index]?.text}`;
    return this.#seen.size < this.#seen.add(key).size;
  }

  #skip({ file, tokens }: Unit, error: Span, name?: string): void {
    const { line } = new Lines(file.text).position((tokens[error.from] ?? tokens.at(-1))?.start ?? 0);
    if (this.found.skipped.some((other) => (name ? other.function === name : other.line === line))) return;
    this.found.skipped.push({
      file: file.name,
      line,
      ...(name && { function: name }),
      reason: 'parse error',
    });
  }

  #visit(unit: Unit, parsed: Parsed, node: Node, owner: string): void {
    const { type } = node;
    const span = parsed.span(node);
    const part = (name: string): Node | null => node.childForFieldName(name);
    if (type === 'function_definition') {
      if (!this.#isNew(unit, span)) return;
      const fn = lowerFunction(unit, parsed.copy(node), owner);
      const error = node.hasError && firstError(node);
      if (error) this.#skip(unit, parsed.span(error), fn.owner ? `${fn.owner}::${fn.name}` : fn.name);
      else if (fn.body.from > fn.from) this.found.functions.push(fn);
    } else if (type === 'class_specifier' || type === 'struct_specifier') {
      const [title, body] = [part('name'), part('body')];
      if (!body) return;
      const name = title ? nameOf(unit.tokens, parsed.span(title)).name : (unit.tokens[span.to]?.text ?? '');
      const bases =
        node.namedChildren.find((child) => child.type === 'base_class_clause')?.namedChildren ?? [];
      this.found.bases.set(
        name,
        bases.map((base) => nameOf(unit.tokens, parsed.span(base)).name),
      );
      this.#visit(unit, parsed, body, name);
    } else if (type === 'declaration' || type === 'field_declaration') {
      const specifier = part('type');
      if (specifier) this.#visit(unit, parsed, specifier, owner);
      if (part('declarator')?.type === 'function_declarator') return;
      if (span.to - span.from > MAX_DECLARATION_TOKENS || !this.#isNew(unit, span)) return;
      const context: Context = { unit, lambda: (raw) => lowerFunction(unit, raw, owner) };
      for (const each of variables(context, parsed.copy(node)))
        this.found.variables.push({ owner, variable: each, unit });
    } else if (type === 'alias_declaration' || type === 'type_definition') {
      const [name, meaning] = [part('name') ?? part('declarator'), part('type')];
      if (meaning?.childForFieldName('body')) this.#visit(unit, parsed, meaning, owner);
      else if (name && meaning)
        this.found.aliases.set(name.text.replace(/\W/g, ''), meaning.text.replaceAll(' ', ''));
    } else if (CONTAINER.test(type)) {
      // Only an error with a brace in it can have swallowed a function.
      if (node.isError && unit.tokens.slice(span.from, span.to).some(({ text }) => text === '{'))
        this.#skip(unit, span);
      for (const child of node.namedChildren) this.#visit(unit, parsed, child, owner);
    } else if (type === 'compound_statement' || type.endsWith('_statement')) {
      if (unit.tokens[span.to - 1]?.text === '}') this.#skip(unit, span);
    }
  }
}

export function readDefinitions(file: SourceFile, lexed: Lexed, macros: MacroTable): Definitions {
  const collector = new Collector();
  const skip = (reason: string): number => collector.found.skipped.push({ file: file.name, reason });
  try {
    const { all, complete } = readings(lexed);
    for (const items of all) collector.read({ file, tokens: expandMacros(items, macros) });
    if (!complete) skip('some #if arms were not read, since there are too many');
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    skip(error.message.includes('call stack') ? 'the code nests too deeply' : error.message);
  }
  return collector.found;
}
