// `.ci/run gits` runs these with a git that has `merge-tree --write-tree`, and with one that has not.
import { expect, it } from 'vitest';
import { project } from './fixtures/project.ts';
import { namesOf } from './hand-back.ts';
import { mergeTree } from './merge-tree.ts';
import { gitIn } from './repository.ts';

/** The user's checkout must be the same afterwards, down to its git folder. */
async function merge(setup: string, ours: string, theirs: string, config = '') {
  const { sh, folder, env } = project(`seq 20 > long; ${setup}`);
  const side = (script: string): string =>
    sh(`git checkout -q --detach main; ${script}; commit side; git rev-parse HEAD; git checkout -q main`);
  const sides = [side(ours), side(theirs)] as const;
  sh(`echo mine > b; ${config}`);
  const state = (): string => sh('find . -type f -not -path "./.git/objects/*" | sort | xargs -d "\\n" cksum');
  const before = state();
  const { tree, clean, stages } = await mergeTree(gitIn(folder, env), ...sides);
  expect(state()).toBe(before);
  return { clean, stages, conflicts: namesOf(stages), show: (name: string) => sh(`git show ${tree}:${name}`) };
}

it('follows a renamed file and a renamed folder', async () => {
  const { clean, show } = await merge(
    'mkdir old; echo 1 > old/one',
    'git mv long moved; git mv old new',
    'sed -i s/^7$/seven/ long; echo 2 > old/two',
    'git config merge.directoryRenames true',
  );
  expect([clean, show('new/two')]).toEqual([true, '2']);
  expect(show('moved')).toContain('\nseven\n');
});

it('gives each conflict with its sides, and a tree that has the markers and all that did merge', async () => {
  const { clean, stages, conflicts, show } = await merge(
    'mkdir -p deep/er; echo 0 > "deep/er/é f"',
    'echo 1 > "deep/er/é f"; rm a',
    'echo 2 > "deep/er/é f"; echo changed > a; echo new > new',
  );
  expect([clean, conflicts]).toEqual([false, ['a', Buffer.from('deep/er/é f').toString('latin1')]]);
  expect(stages.map((entry) => /^100644 \w+ (\d)\t/.exec(entry)?.[1]).join('')).toBe('13123');
  expect(show('"deep/er/é f"')).toMatch(/^<{7} .+\n1\n={7}\n2\n>{7} .+$/);
  expect(show('new')).toBe('new');
});

it("obeys attributes, and runs a merge driver from the user's checkout", async () => {
  const { clean, show } = await merge(
    `mkdir sub; echo 0 > sub/log; echo 'log merge=union' > sub/.gitattributes; echo 'a merge=own' > .gitattributes
     echo 'cat "$2" >> "$1"; echo "$3" >> "$1"' > driver.sh`,
    'echo 1 >> sub/log; echo 1 > a; echo false > driver.sh',
    'echo 2 >> sub/log; echo 2 > a',
    `git config merge.own.driver 'sh ./driver.sh %A "%B" 100%%A'`,
  );
  expect([clean, show('sub/log'), show('a')]).toEqual([true, '0\n1\n2', '1\n2\n100%A']);
});

it('is not swayed by settings for `git merge`, and runs no filter or hook', async () => {
  const settings = ['merge.ff only', 'merge.verifySignatures true', 'rerere.enabled true', 'pull.twohead ours'];
  const filter = ['filter.x.smudge false', 'filter.x.clean cat', 'filter.x.required true'];
  const { conflicts } = await merge(
    'echo "a filter=x" > .gitattributes',
    'echo 1 > a',
    'echo 2 > a',
    `${[...settings, ...filter].map((setting) => `git config ${setting}`).join('; ')}
     for hook in post-index-change reference-transaction; do
       printf '#!/bin/sh\\ntouch "%s/ran"' "$PWD" > .git/hooks/$hook; chmod +x .git/hooks/$hook
     done`,
  );
  expect(conflicts).toEqual(['a']);
});
