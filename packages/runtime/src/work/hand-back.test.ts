import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { catchUp } from '@orca/workspace/merge';
import { expect, test } from 'vitest';
import { project } from './fixtures/project.ts';

const WRITES = 'read-tree|update-index|update-ref';

test('a hand-back that is cut after any write of git is finished, and merges nothing twice', async () => {
  const user = project('git init -qb main; echo a > a; seq 9 > b; echo c > c; commit first');
  const [bin, count] = [join(user.base, 'bin'), join(user.base, 'count')];
  mkdirSync(bin);
  const base = user.sh('git rev-parse HEAD');
  const tip = user.sh('echo theirs >> a; echo 10 >> b; rm c; echo d > d; commit theirs; git rev-parse HEAD');
  user.sh(`git branch theirs; git reset -q --hard ${base}`);

  for (let at = 1, cut = true; cut; at++) {
    const session = await user.spawn();
    session.sh('echo ours >> a; (echo 0; seq 9) > b');
    writeFileSync(count, '');
    // Once the cut has come, no git runs, as none would in a dead process.
    const isCut = `[ $(wc -c < '${count}') -ge ${at} ] && exit 137`;
    const counts = `echo "$*" | grep -Eq '${WRITES}' && echo >> '${count}'`;
    const shim = `#!/bin/sh\n${isCut}\nPATH='${user.env.PATH}' git "$@"; code=$?\n${counts}\n${isCut}\nexit $code\n`;
    writeFileSync(join(bin, 'git'), shim, { mode: 0o755 });
    await catchUp(session.worktree!, { ...user.env, PATH: `${bin}:${user.env.PATH}` }, tip, 'theirs').catch(() => {});
    cut = readFileSync(count).length >= at;

    user.sh('git gc -q --prune=now');
    expect(await catchUp(session.worktree!, user.env, tip, 'theirs')).toEqual(['a']);
    expect(session.sh('cut -c1-7 a'), `cut ${at}`).toBe('a\n<<<<<<<\nours\n=======\ntheirs\n>>>>>>>');
    expect(session.sh('git status -s; git show :b | wc -l | tr -d " "')).toBe('UU a\nM  b\nD  c\nA  d\n11');
    rmSync(count);
  }
});
