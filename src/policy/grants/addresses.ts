import { realLocation } from './paths.js';
import { covers, readPlace } from './places.js';

const UNIX = 'unix:';
const ANY = '*';

function tidyHost(host: string): string {
  const bare = host.toLowerCase().replace(/^\[(.*)\]$|\.$/, '$1');
  if (!bare.includes(':')) return bare;
  return URL.canParse(`http://[${bare}]`) ? new URL(`http://[${bare}]`).hostname : `[${bare}]`;
}

/** The target of a need for a host. Without a port it stands for a look-up of the name. */
export function hostTarget(host: unknown, port?: unknown): string {
  return tidyHost(String(host)) + (port === undefined ? '' : `:${port === ANY ? ANY : Number(port)}`);
}

/** The target of a need for a Unix socket. An abstract one is written with `@`. */
export function socketTarget(path: string): string {
  return UNIX + (path.startsWith('\0') ? `@${path.slice(1)}` : realLocation(path));
}

/** The path in a target or a grant, if it names a Unix socket that is a file. */
export function socketPath(address: string): string | undefined {
  return address.startsWith(UNIX) && address[UNIX.length] !== '@' ? address.slice(UNIX.length) : undefined;
}

export function splitAddress(address: string): [host: string, port: string | undefined] {
  const match = /:(\d+|\*|NaN)$/.exec(address);
  return match === null ? [address, undefined] : [address.slice(0, match.index), match[1]];
}

/** A test of targets for one written grant. A bare number is a port on any host. */
export function addressMatcher(written: string, directory: string): (target: string) => boolean {
  const grant = written.trim().replace(/^\d+$/, '*:$&');
  if (grant === ANY) return () => true;
  const path = socketPath(grant);
  if (path !== undefined) {
    const place = readPlace(path, directory);
    return (target) => covers(place, socketPath(target) ?? '');
  }
  if (grant.startsWith(UNIX)) return (target) => target === grant;
  const [name, grantedPort = ANY] = splitAddress(grant);
  const granted = tidyHost(name);
  return (target) => {
    if (target.startsWith(UNIX)) return false;
    const [host, port] = splitAddress(target);
    if (port !== undefined && grantedPort !== ANY && Number(port) !== Number(grantedPort)) return false;
    if (granted === ANY || granted === host) return true;
    // The resolver stops at a zero byte, so a suffix only counts after a well-formed name.
    return granted.startsWith('*.') && host.endsWith(granted.slice(1)) && /^[\w.-]+$/.test(host);
  };
}
