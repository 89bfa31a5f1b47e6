import { whenLoaded } from '../builtins.js';
import type { Settings } from '../config/settings.js';

export function install(_settings: Settings): void {
  whenLoaded('net', (net: typeof import('node:net')) => {
    const { watchServers } = require('./servers.js') as typeof import('./servers.js');
    watchServers(net, []);
  });
}
