/** One kind of file call. */
export interface Operation {
  /** The name that Node's own errors give it. */
  syscall: string;
  /** Where an asynchronous call has its request. */
  requestAt: number;
  /** Where the call has its descriptor or path, and its second path. */
  fileAt: number;
  otherAt: number | undefined;
  /** Waits for the file's content, not only for facts about it. */
  content: boolean;
  /** May change the file or its name. */
  changes: boolean;
  /** Which way data moves between the file and the caller's memory. */
  moves: 'in' | 'out' | undefined;
  /** Works through paths or descriptors that its arguments do not show. */
  roams: boolean;
}

/** Beyond the arguments of any call, for those that are always synchronous. */
export const NO_REQUEST = 255;

export function operation(syscall: string, requestAt: number, traits: Partial<Operation> = {}): Operation {
  const usual = { otherAt: undefined, content: false, changes: false, moves: undefined, roams: false };
  return { syscall, requestAt, fileAt: 0, ...usual, ...traits };
}

const changes = { changes: true };
const roams = { roams: true };
const reads = { content: true, moves: 'in' } as const;
const writes = { content: true, changes: true, moves: 'out' } as const;
const copies = { content: true, changes: true, roams: true, otherAt: 1 };

/** The functions of Node's fs binding, through which every form of every fs call goes. */
export const OPERATIONS = {
  access: operation('access', 2),
  chmod: operation('chmod', 2, changes),
  chown: operation('chown', 3, changes),
  close: operation('close', 1),
  copyFile: operation('copyfile', 3, copies),
  cpSyncCheckPaths: operation('cp', NO_REQUEST, { otherAt: 1 }),
  cpSyncCopyDir: operation('cp', NO_REQUEST, copies),
  cpSyncOverrideFile: operation('cp', NO_REQUEST, copies),
  existsSync: operation('access', NO_REQUEST),
  fchmod: operation('fchmod', 2, changes),
  fchown: operation('fchown', 3, changes),
  fdatasync: operation('fdatasync', 1, { content: true }),
  fstat: operation('fstat', 2),
  fsync: operation('fsync', 1, { content: true }),
  ftruncate: operation('ftruncate', 2, { content: true, changes: true }),
  futimes: operation('futime', 3, changes),
  internalModuleStat: operation('stat', NO_REQUEST),
  lchown: operation('lchown', 3, changes),
  link: operation('link', 2, { changes: true, otherAt: 1 }),
  lstat: operation('lstat', 2),
  lutimes: operation('lutime', 3, changes),
  mkdir: operation('mkdir', 3, { ...changes, ...roams }),
  mkdtemp: operation('mkdtemp', 2, roams),
  mkstemp: operation('mkstemp', 2, roams),
  open: operation('open', 3, { content: true }),
  openFileHandle: operation('open', 3, { content: true }),
  read: operation('read', 5, reads),
  readBuffers: operation('read', 3, reads),
  readdir: operation('scandir', 3, { content: true, ...roams }),
  readdirRecursive: operation('scandir', 3, { content: true, ...roams }),
  readFileUtf8: operation('read', NO_REQUEST, reads),
  readlink: operation('readlink', 2),
  realpath: operation('realpath', 2, roams),
  rename: operation('rename', 2, { changes: true, otherAt: 1 }),
  rmdir: operation('rmdir', 1, changes),
  rmSync: operation('rm', NO_REQUEST, changes),
  stat: operation('stat', 2),
  statfs: operation('statfs', 2),
  symlink: operation('symlink', 3, { changes: true, fileAt: 1 }),
  unlink: operation('unlink', 1, changes),
  utimes: operation('utime', 3, changes),
  writeBuffer: operation('write', 5, writes),
  writeBuffers: operation('write', 3, writes),
  writeFileUtf8: operation('write', NO_REQUEST, writes),
  writeString: operation('write', 4, writes),
} satisfies Record<string, Operation>;

/** From Node 26, one pool task opens a small file, reads or writes it, and closes it. */
export const JOBS = {
  ReadFileJob: operation('open', NO_REQUEST, { content: true, ...roams }),
  WriteFileJob: operation('open', NO_REQUEST, { content: true, ...changes, ...roams }),
} satisfies Record<string, Operation>;
