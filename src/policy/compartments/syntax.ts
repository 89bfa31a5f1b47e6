import type { AnyNode, Program } from 'acorn';
import { loadTool } from './node-module.js';
import { LINK } from './shadowed.js';

/** Where in its parent a name is a value that is read. */
const VALUE_FIELDS = new Set([
  'arguments',
  'argument',
  'callee',
  'expressions',
  'init',
  'object',
  'right',
  'left',
  'consequent',
  'alternate',
  'elements',
]);

export function parse(source: string, sourceType: 'script' | 'module'): Program {
  const options = { ecmaVersion: 'latest', sourceType, allowHashBang: true } as const;
  return loadTool<typeof import('acorn')>('acorn').parse(source, options);
}

/** Calls `enter` on each node, and goes into those for which it does not return false. */
function walk(node: AnyNode, enter: (node: AnyNode, field: string) => unknown, field = ''): void {
  if (enter(node, field) === false) return;
  for (const [key, value] of Object.entries(node)) {
    for (const child of Array.isArray(value) ? value : [value]) {
      if (typeof child?.type === 'string') walk(child, enter, key);
    }
  }
}

/** Sends `eval`, and in a script `import()`, through the link. A direct `eval` stays direct. */
export function redirect(source: string, program: Program): string {
  const edits: Array<[start: number, end: number, text: string]> = [];
  const direct = new Set<AnyNode>();
  const isEval = (node: AnyNode): boolean => node.type === 'Identifier' && node.name === 'eval';
  walk(program, (node, field) => {
    if (node.type === 'ImportExpression' && program.sourceType === 'script') {
      edits.push([node.start, node.start + 'import'.length, `${LINK}.import`]);
    } else if (node.type === 'CallExpression' && !node.optional && isEval(node.callee)) {
      direct.add(node.callee);
      const open = source.indexOf('(', node.callee.end) + 1;
      edits.push([open, open, `${LINK}.evaluating(`], [node.end, node.end, ')']);
    } else if (isEval(node) && VALUE_FIELDS.has(field) && !direct.has(node)) {
      edits.push([node.start, node.end, `${LINK}.globals.eval`]);
    }
  });
  let result = '';
  let copied = 0;
  for (const [start, end, text] of edits.sort((a, b) => a[0] - b[0])) {
    result += source.slice(copied, start) + text;
    copied = end;
  }
  return result + source.slice(copied);
}

function boundBy(pattern: AnyNode | null | undefined): string[] {
  const names: string[] = [];
  if (!pattern) return names;
  walk(pattern, (node, field) => {
    if (field === 'key' || field === 'right') return false;
    return node.type !== 'Identifier' || names.push(node.name);
  });
  return names;
}

function declaredBy(node: AnyNode | null | undefined): string[] {
  if (node?.type === 'VariableDeclaration') return node.declarations.flatMap(({ id }) => boundBy(id));
  if (node?.type === 'FunctionDeclaration' || node?.type === 'ClassDeclaration') return boundBy(node.id);
  if (node?.type === 'ImportDeclaration') return node.specifiers.map(({ local }) => local.name);
  const isExport = node?.type === 'ExportNamedDeclaration' || node?.type === 'ExportDefaultDeclaration';
  return isExport ? declaredBy(node.declaration) : [];
}

/** The names that an ES module declares at its top level, hoisted ones included. */
export function topLevelNames(program: Program): string[] {
  const names = program.body.flatMap(declaredBy);
  walk(program, (node) => {
    if (node.type === 'VariableDeclaration' && node.kind === 'var') names.push(...declaredBy(node));
    return !node.type.includes('Function') && node.type !== 'StaticBlock';
  });
  return names;
}

/** What an ES module exports by name, and the specifiers from which it exports everything. */
export function moduleExports(program: Program): { exports: string[]; reexports: string[] } {
  const found = { exports: [] as string[], reexports: [] as string[] };
  const nameOf = (node: AnyNode): string =>
    node.type === 'Identifier' ? node.name : String(Reflect.get(node, 'value'));
  for (const node of program.body) {
    if (node.type === 'ExportDefaultDeclaration') found.exports.push('default');
    if (node.type === 'ExportNamedDeclaration') {
      found.exports.push(...declaredBy(node), ...node.specifiers.map(({ exported }) => nameOf(exported)));
    }
    if (node.type === 'ExportAllDeclaration') {
      (node.exported ? found.exports : found.reexports).push(nameOf(node.exported ?? node.source));
    }
  }
  return found;
}
