/** Lets a bounded number of holders through, in the order in which they came. */
export class Gate {
  #inside = 0;
  readonly #waiting = new Set<() => void>();

  constructor(readonly capacity: number) {}

  get isEmpty(): boolean {
    return this.#inside === 0;
  }

  enter(proceed: () => void): void {
    if (this.#inside >= this.capacity) this.#waiting.add(proceed);
    else {
      this.#inside++;
      proceed();
    }
  }

  leave(): void {
    const [next] = this.#waiting;
    if (next === undefined) this.#inside--;
    else {
      this.#waiting.delete(next);
      next();
    }
  }
}
