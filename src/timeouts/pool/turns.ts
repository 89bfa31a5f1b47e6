// A write that goes out in slices must look like one write, so this thread's other writes to the file wait.

interface Turn {
  /** The slice that may pass. */
  slice: unknown;
  waiting: Array<() => void>;
}

/** By the description of the file. */
export const turns: Map<number, Turn> = new Map();

/** Runs `write` now, or after the sliced write that has the file's turn. */
export function inTurn(description: number, data: unknown, write: () => void): void {
  const turn = turns.get(description);
  if (turn === undefined || (data !== undefined && turn.slice === data)) write();
  else turn.waiting.push(() => inTurn(description, data, write));
}

/** Gives `write` the file's turn. It names each slice before it writes it, and ends the turn. */
export function takeTurn(
  description: number,
  write: (allow: (slice: unknown) => void, end: () => void) => void,
): void {
  inTurn(description, undefined, () => {
    const turn: Turn = { slice: undefined, waiting: [] };
    turns.set(description, turn);
    write(
      (slice) => {
        turn.slice = slice;
      },
      () => {
        turns.delete(description);
        for (const resume of turn.waiting) resume();
      },
    );
  });
}
