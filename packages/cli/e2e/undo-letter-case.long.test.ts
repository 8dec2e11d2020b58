import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { play } from './guards.ts';
import { BIN, bash, call, type World, world, write } from './harness.ts';

const ignoresCase = existsSync(tmpdir().toUpperCase());
const canMount =
  process.getuid?.() === 0 &&
  existsSync('/dev/loop-control') &&
  spawnSync('sh', ['-c', 'command -v mount.exfat-fuse && command -v mkfs.exfat']).status === 0;

/** Runs a script in a project on a disk that ignores letter case: the machine's own, or an exFAT image. */
async function onCaselessDisk({ root, cwd, env }: World, script: string): Promise<string> {
  const body = `orca() { "${process.execPath}" "${BIN}" "$@"; }; cd project; ${script}`;
  const run = async (program: string, ...argv: string[]) =>
    (await promisify(execFile)(program, argv, { cwd: root, env })).stdout;
  if (ignoresCase) return run('bash', '-ec', body);
  execFileSync('sh', ['-c', 'truncate -s 64M image; mkfs.exfat image'], { cwd: root });
  return run(
    'unshare',
    '-m',
    'bash',
    '-ec',
    `mount -t exfat-fuse -o loop image project; trap 'cd /; umount -l ${cwd}' EXIT; ${body}`,
  );
}

describe.skipIf(!ignoresCase && !canMount)('undo on a disk that ignores letter case', () => {
  const FILES = 'grep -r --exclude-dir=.git --exclude=.gitignore . . | LC_ALL=C sort; echo --';
  const SETUP = `mkdir Parts; echo button > Button.tsx; echo a > Parts/a; echo log > Parts/a.log; echo secret > Local.env
    printf '*.log\\n*.env\\n' > .gitignore; git init -q; git add -A; git commit -qm first`;

  it.each([
    ['a file', [bash('git mv Button.tsx button.tsx')]],
    ['a folder', [bash('git mv Parts tmp; git mv tmp parts')]],
    ['a file that is then edited', [bash('git mv Button.tsx button.tsx'), bash('echo more >> button.tsx')]],
    ['an ignored file', [bash('rm Local.env; echo other > local.env')]],
    ['the name given to a file tool', [call('read_file', { path: 'BUTTON.tsx' }), write('BUTTON.tsx', 'new\n')]],
  ])('reverses and redoes a change of case in %s', async (_, replies) => {
    const w = await world(play(...replies));
    const undo = `orca undo last >&2; ${FILES}`;
    const output = await onCaselessDisk(
      w,
      `${SETUP}; ${FILES}; orca exec --mode full-auto go >&2; ${FILES}; ${undo}; ${undo}`,
    );
    const [original, changed, undone, redone] = output.split('--\n');
    expect(changed).not.toBe(original);
    expect([undone, redone]).toEqual([original, changed]);
  });
});
