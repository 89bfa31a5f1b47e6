import { type Scope, type ServedRequest, scopes } from '../../incidents/scope.js';
import type { NativeLoop } from './native.js';

/** Tells the addon which limit applies, where that depends on the scope that is running. */
export class ScopeLimits {
  readonly #native: NativeLoop;
  readonly #usual: number;
  /** How many declarations there are of each limit. */
  readonly #declared = new Map<number, number>();
  /** The requests that have been seen at work in one long callback. */
  #seen = { callback: -1, requests: new WeakSet<ServedRequest>(), isEmpty: true };

  constructor(native: NativeLoop, usual: number) {
    this.#native = native;
    this.#usual = usual;
  }

  get vary(): boolean {
    return this.#declared.size > 0;
  }

  of(scope: Pick<Scope, 'limit'> | undefined): number {
    return scope?.limit ?? this.#usual;
  }

  /** Declares that scopes with `limit` can occur, until the returned function is called. */
  declare(limit: number): () => void {
    this.#count(limit, 1);
    return () => this.#count(limit, -1);
  }

  /** Promise jobs of many requests can share one callback. Each answers only for its own stretch. */
  glance(callback: number): void {
    if (this.#seen.callback !== callback) this.#seen = { callback, requests: new WeakSet(), isEmpty: true };
    const scope = scopes.getStore();
    const request = scope?.request;
    const isNewOwner = request !== undefined && !this.#seen.isEmpty && !this.#seen.requests.has(request);
    if (request !== undefined) {
      this.#seen.requests.add(request);
      this.#seen.isEmpty = false;
    }
    this.#native.settle(this.of(scope), isNewOwner);
  }

  #count(limit: number, change: number): void {
    const count = (this.#declared.get(limit) ?? 0) + change;
    if (count > 0) this.#declared.set(limit, count);
    else this.#declared.delete(limit);
    if (count > 1 || (count === 1 && change < 0)) return;
    const limits = [...this.#declared.keys()];
    this.#native.setScopeLimits(
      limits.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY),
      limits.reduce((a, b) => Math.max(a, b), 0),
    );
  }
}
