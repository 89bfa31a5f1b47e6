import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import { loadSettings } from './load.js';
import type { Settings } from './settings.js';

/** Node copies environment data into every Worker, so all threads of a process agree. */
const KEY = 'parapet.settings';

/** The settings of this process, loaded on first use. */
export function currentSettings(): Settings {
  if (getEnvironmentData(KEY) === undefined) setEnvironmentData(KEY, loadSettings());
  return getEnvironmentData(KEY) as Settings;
}
