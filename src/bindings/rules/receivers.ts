import type { Program } from '../program.js';
import { calledName, contains, type Fn, type Site, type Syntax, textOf, walk } from '../syntax/tree.js';

/** Whether V8 tests the class of `this` before it calls a function. */
export type Receiver = 'checked' | 'unchecked' | 'unknown';

const CHECKING_CALL = /Prototype_?Method|^Instance(?:Method|Accessor)$|^napi_define_class$/i;
const CHECKING_TEXT =
  /Signature\b|\bInstanceTemplate\b|\bnapi_define_class\b|PrototypeMethod\b|PROTOTYPE_METHOD\b/;
const PLAIN_FUNCTION =
  /^(?:napi_create_function|napi_define_properties|SetMethod|NODE_SET_METHOD|Export|NAN_EXPORT)$/;

/** The text of the declarations of the locals that `node` mentions. */
function withLocals({ fn, node }: Site): string {
  let text = textOf({ fn, node });
  const words = new Set(text.match(/\w+/g));
  walk(fn.body, (stmt) => {
    if (stmt.kind !== 'declare') return;
    for (const { name, init } of stmt.variables)
      if (init && words.has(name)) text += ` ${textOf({ fn, node: init })}`;
  });
  return text;
}

/** Judges one mention of a function by the calls around it, which register it. */
function classify(program: Program, fn: Fn | undefined, path: Syntax[], fileText: string): Receiver {
  const calls = path.filter((node) => node.kind === 'call');
  const names = calls.map(calledName);
  if (names.some((name) => CHECKING_CALL.test(name))) return 'checked';
  if (names.some((name) => PLAIN_FUNCTION.test(name))) return 'unchecked';
  // A table of property descriptors is for a class, if the code around it defines one.
  if (!fn || !calls[0])
    return /\bnapi_define_class\b/.test(fn ? textOf({ fn, node: fn }) : fileText) ? 'checked' : 'unchecked';
  const helpers = names.flatMap((name) =>
    program.byName.find(name, fn.unit.file, (each) => !each.owner || each.name !== 'New'),
  );
  const texts = [
    withLocals({ fn, node: calls[0] }),
    ...helpers.map((each) => textOf({ fn: each, node: each })),
  ];
  if (texts.some((text) => CHECKING_TEXT.test(text))) return 'checked';
  // The function behind a class's own template is its constructor.
  const declaration = path.findLast((node) => node.kind === 'declare');
  const variable = declaration?.kind === 'declare' ? declaration.variables[0]?.name : undefined;
  const isClass = contains(
    fn.body,
    (node) =>
      node.kind === 'member' &&
      node.name === 'InstanceTemplate' &&
      'name' in node.object &&
      node.object.name === variable,
  );
  return isClass ? 'checked' : 'unchecked';
}

interface Mentions {
  /** Functions whose address is taken, with how that use treats the receiver. */
  registered: Map<Fn, Receiver>;
  called: Set<Fn>;
  lambdas: Fn[];
}

/** Finds where the functions that `isCallback` picks are registered and called. */
export function findMentions(program: Program, isCallback: (fn: Fn) => boolean): Mentions {
  const mentions: Mentions = { registered: new Map(), called: new Set(), lambdas: [] };
  const scan = (root: Syntax, unit: Fn['unit'], fn?: Fn): void =>
    walk(root, (node, path) => {
      if (node.kind === 'lambda' && isCallback(node.fn)) {
        mentions.lambdas.push(node.fn);
        mentions.registered.set(node.fn, classify(program, fn, path, unit.file.text));
      }
      if (node.kind !== 'name' && node.kind !== 'member') return;
      const parent = path.at(-1);
      const isCall = parent?.kind === 'call' && parent.callee === node;
      if (!isCall && node.kind === 'member') return;
      const owner = node.scope.split('::').at(-1);
      const named = program.byName.find(
        node.name,
        unit.file,
        (each) => isCallback(each) && (!owner || !each.owner || each.owner === owner),
      );
      const own = named.filter((each) => each.owner === fn?.owner);
      for (const target of own.length > 0 && node.kind === 'name' ? own : named) {
        if (isCall) mentions.called.add(target);
        else if (mentions.registered.get(target) !== 'unchecked')
          mentions.registered.set(target, classify(program, fn, path, unit.file.text));
      }
    });
  for (const fn of program.functions) scan(fn.body, fn.unit, fn);
  for (const { variable, unit } of program.variables) {
    for (const expr of variable.args ?? (variable.init ? [variable.init] : [])) scan(expr, unit);
  }
  return mentions;
}
