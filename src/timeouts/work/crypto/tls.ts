// Servers and clients open their encrypted keys and PKCS#12 files through tls.createSecureContext.
import { calls } from '../helper/index.js';
import { fitsCallback } from '../placement.js';
import { type Unchecked, wrap } from '../wrap.js';

function createInTime(options: Unchecked, create: () => unknown): unknown {
  const { derCost, pemCost } = require('./encrypted.js') as typeof import('./encrypted.js');
  const { key, pfx, passphrase } = options;
  const costs = [
    ...[key].flat().map((entry) => pemCost(entry?.pem ?? entry)),
    ...[pfx].flat().map((entry) => derCost(entry?.buf ?? entry)),
  ];
  if (fitsCallback(costs.reduce((sum, cost) => sum + cost, 0))) return create();
  const request = { module: 'tls', name: 'createSecureContext', args: [{ key, pfx, passphrase }] } as const;
  return calls().afterRehearsal('tls.createSecureContext', request, create);
}

export function guard(tls: object): void {
  wrap(tls, 'createSecureContext', (original) => {
    return function (...args) {
      const [options] = args;
      const create = (): unknown => original.apply(this, args);
      const mayBeEncrypted =
        options?.pfx || (options?.key && (options.passphrase || Array.isArray(options.key)));
      return mayBeEncrypted ? createInTime(options, create) : create();
    };
  });
}
