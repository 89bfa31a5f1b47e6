import { opaqueCall } from '../models/native.js';
import { blameCaller } from '../rules/throws.js';
import { use } from '../rules/use.js';
import { type Fn, qualifiedName } from '../syntax/tree.js';
import { gather } from './conditions.js';
import { evaluate } from './expressions.js';
import type { Call, Frame, Run } from './run.js';
import { State } from './state.js';
import { execute } from './statements.js';
import { create, isHandle, type Scope, type Value, ZERO } from './values.js';
import { declare, declaredType, fieldOf, store } from './variables.js';

const MAX_DEPTH = 8;
const MAX_CANDIDATES = 4;
/** Past this much work in one run, helpers are opaque. It keeps the whole analysis linear. */
const MAX_COST = 60_000;
const HANDLE_TYPE =
  /\b(?:(?:Maybe)?Local|Handle|Napi|napi_value|Value|Object|Function|String|Array|Buffer|auto|[A-Z]\d?)\b/;
const RESULT_TYPE = /(?:Result|Status|Error|expected|optional)\b/;
const FOREIGN_SCOPE = /^(?:std|v8|Nan|Napi|node|parapet|safeV8)\b/;

function accepts({ parameters }: Fn, { args }: Call): boolean {
  const required = parameters.filter((each) => !each.init && each.type !== 'void').length;
  const takesInfo = (index: number): boolean => /CallbackInfo\b/.test(parameters[index]?.type ?? '');
  if (args.some(({ value }, index) => takesInfo(index) && value.role !== 'arguments')) return false;
  // A default argument may be given in a declaration that is not this definition.
  return args.length <= parameters.length && (args.length >= required || args.length > 0);
}

/** The functions of the package that `call` may reach: overloads, overriders and `#if` variants. */
export function candidates(run: Run, call: Call): Fn[] {
  const { program } = run.analysis;
  const { receiver, scope, args } = call;
  const { owner, unit } = run.frame.fn;
  if (isHandle(receiver?.value) || FOREIGN_SCOPE.test(scope)) return [];
  if (!program.byName.has(call.name)) return [];
  const related = (a: string, b: string): boolean => program.derives(a, b) || program.derives(b, a);
  const isVisible = (fn: Fn): boolean => {
    if (receiver) {
      const type = declaredType(run, receiver.expr);
      const known = receiver.value.type ?? program.classIn(type);
      if (known) return related(known, fn.owner);
      return (
        fn.owner !== '' &&
        /^(?:auto\W*)?$/.test(type) &&
        args.some(({ value }) => value.trail) &&
        !/^(?:Set|Get|Call|New|Reset|HasInstance|InstanceOf)$/.test(call.name)
      );
    }
    const qualifier = scope.split('::').at(-1) ?? '';
    if (qualifier)
      return fn.owner
        ? program.derives(qualifier, fn.owner)
        : !program.classIn(qualifier) && /^[a-z]/.test(qualifier);
    return fn.owner === '' || !program.classIn(fn.owner) || related(owner, fn.owner);
  };
  let found = program.byName.find(call.name, unit.file, (fn) => accepts(fn, call) && isVisible(fn));
  for (const fits of [
    (fn: Fn): boolean => fn.parameters.length === args.length || call.types !== '',
    (fn: Fn): boolean => call.types === '' || fn.unit.tokens[fn.from - 1]?.text === '>',
    (fn: Fn): boolean =>
      args.every(
        ({ value }, index) => !isHandle(value) || HANDLE_TYPE.test(fn.parameters[index]?.type ?? ''),
      ),
  ]) {
    if (found.length > 1 && found.some(fits)) found = found.filter(fits);
  }
  return found.length > MAX_CANDIDATES ? [] : found;
}

/** Runs the body of the function that has just been entered, and returns its result. */
export function complete(run: Run): Value {
  const { fn, returns, id, self } = run.frame;
  for (const each of fn.initializers) {
    const values = (each.args ?? []).map((arg) => evaluate(run, arg));
    if (values.length === 1) store(run, fieldOf(run, self, each.name), values[0] as Value, each);
    else for (const value of values) use(run, value, each);
  }
  execute(run, fn.body);
  const paths = [...returns, run.state].map((state): [State, Value] => {
    for (const slot of state.slots.keys()) if (slot.startsWith(`${id}:`)) state.slots.delete(slot);
    return [state, state.slots.get('$result') ?? create()];
  });
  return gather(run, paths);
}

function canEnter(run: Run, fn: Fn): boolean {
  for (let frame: Frame | undefined = run.frame; frame; frame = frame.caller)
    if (frame.fn === fn) return false;
  return run.frame.depth < MAX_DEPTH && run.cost < MAX_COST;
}

/** Follows a call into `fn` with the caller's own values, so that guards count in both directions. */
export function invoke(run: Run, fn: Fn, call: Call, self: Value, scope?: Scope): Value {
  if (!canEnter(run, fn) || run.state.dead) return create();
  const caller = run.frame;
  const frame = run.enter(fn, self, scope, run.step(call.node, `calls ${qualifiedName(fn)}`));
  run.analysis.entered.add(fn);
  for (const [index, parameter] of fn.parameters.entries()) {
    const { name, type, init } = parameter;
    const arg = call.args[index];
    if (arg?.place && type.endsWith('&') && !arg.value.trail) frame.scope.names.set(name, arg.place);
    else
      store(
        run,
        declare(run, name, type, parameter),
        arg?.value ?? (init ? evaluate(run, init) : create()),
        parameter,
      );
  }
  const result = complete(run);
  run.frame = caller;
  blameCaller(run, frame, call.node);
  return result;
}

export function callHelpers(run: Run, call: Call, helpers: Fn[], created?: Value): Value {
  const self = created ?? call.receiver?.value ?? run.frame.self;
  const matters =
    (self.onHeap && !created) || call.args.some(({ value }) => value.trail || value.closure || value.onHeap);
  const followed = helpers.filter((fn) => (matters || run.analysis.touchesJs(fn)) && canEnter(run, fn));
  if (followed.length === 0) return opaqueCall(run, call);
  const before = run.state;
  const paths = followed.map((fn): [State, Value] => {
    run.state = followed.length === 1 ? before : before.fork();
    const result = invoke(run, fn, call, self);
    return [run.state, result];
  });
  const result = gather(run, paths);
  // A status that is turned into a result object has been handled, though the object's own tests are opaque.
  if (followed.every((fn) => RESULT_TYPE.test(fn.returns))) {
    for (const { value } of call.args)
      if (run.fallible.includes(value) && !value.failure) run.state.presume(value, ZERO);
  }
  return result;
}

/** A lambda that is handed to unknown code may run there and then, or not at all. */
export function runCallback(run: Run, { fn, scope }: NonNullable<Value['closure']>, call: Call): void {
  const skipped = run.fork();
  invoke(run, fn, call, run.frame.self, scope);
  for (const slot of run.state.slots.keys()) if (slot.startsWith('$')) run.state.slots.delete(slot);
  for (const [slot, value] of skipped.slots) if (slot.startsWith('$')) run.state.slots.set(slot, value);
  run.state = State.join([skipped, run.state]);
}
