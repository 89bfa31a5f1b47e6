import { shared } from '../../shared.js';

export interface Watchdog {
  remaining(): number;
  settleLimit(): void;
  beginRequest(limit: number | undefined): void;
  /** Declares that scopes with this limit can occur, until the returned function is called. */
  allowLimit(limit: number): () => void;
  within<T>(limit: number, work: () => T): T;
  strike(): { limit: number; elapsed: number };
}

const slot: { watchdog?: Watchdog } = shared('watchdog', () => ({}));

export function runningWatchdog(): Watchdog | undefined {
  return slot.watchdog;
}
