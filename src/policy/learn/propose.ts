import type { PackageSettings } from '../../config/packages.js';
import { splitAddress } from '../grants/addresses.js';
import { Grants } from '../grants/grants.js';
import { isFileKind, KINDS, type Kind, type Need } from '../grants/need.js';
import { grantValue } from '../grants/refusal.js';
import { Folders } from './folders.js';
import type { Sighting } from './recorder.js';

export type Value = string | number | true;

/** What one package needs beyond its grants. */
export interface Proposal {
  /** By key, such as `fs.read`. */
  additions: Map<string, Value[]>;
  /** Needs that only a grant for the whole project or home folder would meet. */
  withheld: Need[];
}

/** Each of these meets every other need of its kind. */
const EVERYTHING: Partial<Record<Kind, string>> = { env: '*', run: 'sh' };

function withAnyPort(target: string, chosenPorts: Set<unknown>): string {
  const [host, port] = splitAddress(target);
  return port !== undefined && chosenPorts.has(Number(port)) ? `${host}:*` : target;
}

/** Variables that are named after the package are its own settings. */
function withOwnPrefix(variables: string[], name: string): string[] {
  const prefix = `${name.toUpperCase().replace(/\W/g, '_')}_`;
  const others = variables.filter((variable) => !variable.startsWith(prefix));
  return variables.length - others.length >= 4 ? [...others, `${prefix}*`] : variables;
}

function generalize(name: string, kind: Kind, needs: Need[], chosenPorts: Set<unknown>): string[] {
  const targets = new Set(
    needs.map(({ target }) => (kind.startsWith('net:') ? withAnyPort(target, chosenPorts) : target)),
  );
  const everything = EVERYTHING[kind];
  if (everything !== undefined && targets.has(everything)) return [everything];
  if (kind === 'env') return withOwnPrefix([...targets], name);
  const isCovered = (target: string): boolean => {
    const [host, port] = splitAddress(target);
    if (port === undefined) return [...targets].some((other) => other.startsWith(`${host}:`));
    return port !== '*' && targets.has(`${host}:*`);
  };
  return [...targets].filter((target) => !kind.startsWith('net:') || !isCovered(target));
}

/** The shortest grants that meet what package `name` was seen to need. */
export function propose(name: string, all: Sighting[], directory: string): Proposal {
  const sightings = all.flatMap(({ need, ...rest }) =>
    rest.name === name && need ? [{ ...rest, need }] : [],
  );
  const chosenPorts = new Set(all.map(({ chosenPort }) => chosenPort));
  const folders = new Folders(
    directory,
    sightings.filter(({ need }) => isFileKind(need.kind)),
  );
  const proposal: Proposal = { additions: new Map(), withheld: [] };
  for (const kind of Object.keys(KINDS) as Kind[]) {
    let needs = sightings.map(({ need }) => need).filter((need) => need.kind === kind);
    if (kind === 'net:connect') {
      const listens = sightings.some(
        ({ need }) => need.kind === 'net:listen' && /^(localhost|\*):/.test(need.target),
      );
      needs = needs.filter(({ target }) => !listens || target !== 'localhost');
    } else if (kind === 'fs:list') {
      const [read, write] = ['fs.read', 'fs.write'].map((key) => proposal.additions.get(key));
      const granted = new Grants({ fs: { read, write } } as PackageSettings, directory);
      needs = needs.filter((need) => !granted.allows(need));
    } else if (isFileKind(kind)) {
      proposal.withheld.push(...needs.filter(({ target }) => folders.isSweeping(target)));
      needs = needs.filter(({ target }) => !folders.isSweeping(target));
    }
    const targets = isFileKind(kind)
      ? folders.merge(needs.map(({ target }) => folders.placeFor(target)))
      : generalize(name, kind, needs, chosenPorts);
    const values = [...new Set(targets.map((target) => grantValue({ kind, target }, directory)))].sort();
    const tidy = (value: Value): Value =>
      kind === 'net:listen' && /^\*:\d+$/.test(`${value}`) ? Number(`${value}`.slice(2)) : value;
    if (values.length > 0) proposal.additions.set(KINDS[kind].key, values.map(tidy));
  }
  return proposal;
}
