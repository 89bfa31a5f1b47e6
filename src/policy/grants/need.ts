/** Each kind of thing that a package can ask for: the key that grants it, and how a message says it. */
export const KINDS = {
  'fs:read': { key: 'fs.read', verb: 'read' },
  'fs:write': { key: 'fs.write', verb: 'write' },
  'fs:list': { key: 'fs.list', verb: 'look at' },
  'net:connect': { key: 'net', verb: 'connect to' },
  'net:listen': { key: 'listen', verb: 'listen on' },
  run: { key: 'run', verb: 'run' },
  env: { key: 'env', verb: 'read the environment variable' },
  workers: { key: 'workers', verb: 'start a Worker with' },
  addons: { key: 'addons', verb: 'load native code with' },
  code: { key: 'code', verb: 'run generated code with' },
  core: { key: 'core', verb: 'use' },
} as const;

export type Kind = keyof typeof KINDS;

/** One thing that one call asks of the system. */
export interface Need {
  kind: Kind;
  /** A real path, `host:port`, a program, the name of a variable or of an API. */
  target: string;
  /** Set if the call only looks at the target itself, which is harmless on the way to a granted path. */
  passing?: boolean;
  /** Set if the target is a prefix, to which the system adds random letters. */
  prefix?: boolean;
}

/** These kinds are granted by `true`, the others by a list. */
export function isSwitch(kind: Kind): kind is 'workers' | 'addons' | 'code' {
  return kind === 'workers' || kind === 'addons' || kind === 'code';
}

export function isFileKind(kind: Kind): kind is 'fs:read' | 'fs:write' | 'fs:list' {
  return kind.startsWith('fs:');
}
