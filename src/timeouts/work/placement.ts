// Whether a call is sure to end in time where Node would run it. Costs are estimates, in milliseconds.
import { currentSettings } from '../../config/current.js';
import { remainingTime } from '../budget.js';

/** No call this short is worth a second thought, however little time is left. */
export const NEGLIGIBLE = 5;

export function fitsCallback(cost: number): boolean {
  return !(cost > NEGLIGIBLE && cost > remainingTime() / 2);
}

/** The margin is wider than a callback's, because pool threads may share a core. */
export function fitsTask(cost: number): boolean {
  return !(cost > NEGLIGIBLE && cost > currentSettings().taskTimeout / 4);
}
