// What can be known of macOS on Linux: Orca's branches for it, and its profile against what real programs open.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isInside } from '@orca/base';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findBoundary } from '../../tools/src/sandbox/boundary.ts';
import { seatbeltArguments, seatbeltEnvironment } from '../../tools/src/sandbox/seatbelt.ts';
import { startReaper } from '../../tools/src/shell/reaper.ts';
import { project } from '../../workspace/src/repository/fixtures/project.ts';
import { cacheFolders } from '../../workspace/src/view/caches.ts';
import { copyWhole } from '../../workspace/src/view/copy.ts';
import { View } from '../../workspace/src/view/index.ts';
import { isAlive } from './background.ts';
import { lacks, until } from './harness.ts';

function pretendToBeMac() {
  const { platform } = process;
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }));
}

/** Applies a profile's rules about its parameters, of which the last that matches wins. */
function allows(argv: string[], operation: string, path: string): boolean {
  const rules = [...(argv.at(-1) ?? '').matchAll(/^\((allow|deny) (file[^(]+) \((subpath|literal) \(param "(\w+)"/gm)];
  const rule = rules.findLast(([, , operations = '', filter, name]) => {
    const named = argv.find((each) => each.startsWith(`${name}=`))?.replace(/^\w+=/, '') ?? '';
    const covers = operations.split(' ').some((each) => operation.startsWith(each.replace('*', '')));
    return covers && (filter === 'literal' ? named === path : isInside(named, path));
  });
  return rule ? rule[1] === 'allow' : operation.startsWith('file-read');
}

/** Each path that a traced program used with success, and how. */
function* accesses(folder: string) {
  for (const file of readdirSync(folder)) {
    for (const line of readFileSync(join(folder, file), 'utf8').split('\n')) {
      const [, call, base = '/', path] = /^(\w+)\((?:\w+<([^>]*)>, )?"([^"]+)"/.exec(line) ?? [];
      if (!call || !path || (base === '/' && !path.startsWith('/'))) continue;
      const writes = /^(mkdir|rename|unlink|rmdir|f?chmod|utime)/.test(call) || /O_WRONLY|O_RDWR/.test(line);
      const operation = writes ? 'file-write-data' : call.startsWith('open') ? 'file-read-data' : 'file-read-metadata';
      yield { operation, path: resolve(base, path) };
    }
  }
}

async function spawned() {
  const user = project(`echo '{"scripts":{"test":"node test.js"}}' > package.json; echo > test.js; echo > a.py`);
  const { worktree } = await user.spawn();
  const own = join(user.home, 'runtime/sessions/aaaaaaaaaa');
  const place = { cwd: worktree.path, orcaHome: user.home, env: user.env };
  const options = { worktree, folder: join(own, 'view'), userHome: user.base, view: false, copy: [], spared: [] };
  const view = new View({ ...place, ...options });
  const boundary = await findBoundary({ ...place, scratch: join(own, 'scratch'), own: await view.describeCopy() });
  mkdirSync(boundary.temp, { recursive: true });
  return { user, boundary, ...(await view.open()) };
}

describe.skipIf(process.platform !== 'linux')('as on macOS', () => {
  test.skipIf(lacks('strace'))('the profile allows what git, npm and Python open in a spawned session', async () => {
    const { user, boundary, caches, variables } = await spawned();
    const trace = join(user.base, 'trace');
    mkdirSync(trace);
    const script =
      'git status; git log -p; echo c > c; git add c; git -c user.name=a -c user.email=a@a.test commit -m c; ' +
      'npm test; /usr/bin/python3 -c "import a, tempfile; tempfile.mkdtemp()"';
    const env = seatbeltEnvironment({ ...user.env, ...variables, npm_config_update_notifier: 'false' }, boundary);
    const options = { cwd: boundary.workspace, env, stdio: 'pipe' } as const;
    execFileSync('strace', ['-ffyz', '-e', 'trace=%file', '-o', join(trace, 'of'), 'sh', '-ec', script], options);

    const argv = seatbeltArguments(boundary, 'workspace', caches);
    const used = [...accesses(trace)].filter(({ path }) => isInside(user.base, path));
    expect(used.some(({ path }) => path.includes('/objects/'))).toBe(true);
    const denied = used.filter(({ operation, path }) => !allows(argv, operation, path));
    expect(new Set(denied.map(({ operation, path }) => `${operation} ${path}`))).toEqual(new Set());
    const hidden = [user.folder, join(user.folder, 'a'), join(user.home, 'config.toml')];
    expect(hidden.filter((path) => allows(argv, 'file-read-data', path))).toEqual([]);
  });

  test('only a command that may reach a host has certificates checked, and Java gets the temporary folder', async () => {
    const { boundary } = await spawned();
    const checks = (...args: Parameters<typeof seatbeltArguments>) =>
      seatbeltArguments(...args)
        .join()
        .includes('trustd');
    expect([
      checks(boundary, 'workspace'),
      checks(boundary, 'workspace', [], true),
      checks(boundary, 'network'),
    ]).toEqual([false, true, true]);
    expect(seatbeltEnvironment({}, boundary).JAVA_TOOL_OPTIONS).toContain(`-Djava.io.tmpdir=${boundary.temp}`);
  });

  test("the caches in ~/Library are found, and GNU's cp on PATH is not used", async () => {
    const { base, folder, env } = project();
    const caches = ['Caches/pip', 'Caches/go-build', 'pnpm/store'].map((name) => join(base, 'Library', name));
    for (const path of caches) mkdirSync(path, { recursive: true });
    writeFileSync(join(base, 'cp'), '#!/bin/sh\necho from PATH >&2; exit 1\n');
    chmodSync(join(base, 'cp'), 0o755);
    pretendToBeMac();
    expect(cacheFolders({ env, userHome: base, spared: [] })).toEqual(caches);
    const copying = copyWhole(folder, join(base, 'copy'), { drafts: join(base, 'drafts'), env: { PATH: base } });
    await expect(copying).rejects.toThrow('/bin/cp');
  });

  test.skipIf(lacks('ps'))('a daemon that left its group is found with ps', async () => {
    const tag = `ORCA_JOB_${randomUUID().replaceAll('-', '')}_`;
    const start = (name: string) => {
      const child = spawn('sleep', ['600'], { env: { PATH: process.env.PATH, [name]: '1' }, detached: true });
      onTestFinished(() => void child.kill());
      return child.pid as number;
    };
    const [own, other] = [start(`${tag}1`), start('ORCA_JOB_other')];
    pretendToBeMac();
    await (await startReaper(tag)).reap();
    await until(() => !isAlive(own));
    expect(isAlive(other)).toBe(true);
  });
});
