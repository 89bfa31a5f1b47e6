// Carries a request's scope into the events of its streams, which Node emits in the socket's context.
import type { EventEmitter } from 'node:events';
import { TimeoutError } from '../errors.js';
import { scopes } from '../incidents/scope.js';
import { recover } from '../timeouts/loop/recovery.js';
import type { Exchange } from './exchange.js';

export type Emit = (this: EventEmitter, event: string | symbol, ...args: unknown[]) => boolean;
export type EmitArguments = Parameters<Emit>;

/** Its constructor returns `target`, so a subclass adds its private fields to that object. */
class Adopt {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: see above
    return target;
  }
}

/** As quick as a property, yet invisible to the application. */
export class ExchangeTag extends Adopt {
  #exchange: Exchange | undefined;

  static set(target: object, exchange: Exchange): void {
    const tagged = #exchange in target ? target : new ExchangeTag(target);
    tagged.#exchange = exchange;
  }

  static get(target: object): Exchange | undefined {
    return #exchange in target ? target.#exchange : undefined;
  }
}

/**
 * Gives `prototype` the `emit` that `wrap` makes. What it inherits is looked up at each call, because
 * `domain` and tracers replace that later.
 */
export function wrapEmit(prototype: object, wrap: (inner: () => Emit) => Emit): void {
  const own = Object.getOwnPropertyDescriptor(prototype, 'emit')?.value as Emit | undefined;
  const parent = Object.getPrototypeOf(prototype) as { emit: Emit };
  const value = wrap(own === undefined ? () => parent.emit : () => own);
  Object.defineProperty(prototype, 'emit', { value, writable: true, configurable: true });
}

/** Pauses with the exception in flight, but only where that may be a `TimeoutError`. */
function* attempt(
  exchange: Exchange,
  emit: Emit,
  emitter: EventEmitter,
  args: EmitArguments,
): Generator<void, boolean> {
  let heard: boolean | undefined;
  try {
    heard = emit.apply(emitter, args);
    return heard;
  } finally {
    if (heard === undefined && exchange.stalled) yield;
  }
}

/**
 * Keeps a `TimeoutError` from passing through the HTTP parser, which would lose the connection. A plain
 * `catch` will not do: Node would print the rethrow as the origin of every other uncaught error.
 */
export function emitFor(exchange: Exchange, emit: Emit, emitter: EventEmitter, args: EmitArguments): boolean {
  const call = attempt(exchange, emit, emitter, args);
  const first = call.next();
  if (first.done) return first.value;
  try {
    call.next();
  } catch (error) {
    if (!(error instanceof TimeoutError)) throw error;
    recover(error);
  }
  return true;
}

/** For the readable side: its listeners work for the request. */
export function followBody(prototype: object): void {
  wrapEmit(prototype, (inner) => {
    return function emit(...args) {
      const [event] = args;
      const carries = event === 'data' || event === 'end' || event === 'readable';
      const exchange = carries && this.listenerCount(event) > 0 ? ExchangeTag.get(this) : undefined;
      if (exchange === undefined) return inner().apply(this, args);
      if (scopes.getStore()?.request === exchange) return emitFor(exchange, inner(), this, args);
      return scopes.run(exchange, emitFor, exchange, inner(), this, args);
    };
  });
}

/** For the writable side: the exchange is over when it closes. */
export function followReply(prototype: object): void {
  wrapEmit(prototype, (inner) => {
    return function emit(...args) {
      const exchange = args[0] === 'close' ? ExchangeTag.get(this) : undefined;
      if (exchange !== undefined) exchange.connection = undefined;
      return inner().apply(this, args);
    };
  });
}
