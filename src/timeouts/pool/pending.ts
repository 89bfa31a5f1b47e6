import type { Task } from './task.js';

/** Tasks in the pool, oldest first. They link to each other, which costs a tenth of what a Set does. */
class Pending {
  #first: Task | undefined;
  #last: Task | undefined;

  get isEmpty(): boolean {
    return this.#first === undefined;
  }

  add(task: Task): void {
    task.older = this.#last;
    if (this.#last === undefined) this.#first = task;
    else this.#last.newer = task;
    this.#last = task;
  }

  remove(task: Task): void {
    const { older, newer } = task;
    if (older === undefined && this.#first !== task) return;
    if (older === undefined) this.#first = newer;
    else older.newer = newer;
    if (newer === undefined) this.#last = older;
    else newer.older = older;
    task.older = task.newer = undefined;
  }

  *[Symbol.iterator](): Generator<Task> {
    for (let task = this.#first; task !== undefined; task = task.newer) yield task;
  }
}

export const pending: Pending = new Pending();
