import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { repositoryAt } from '@orca/workspace/repository';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { PooledCheckout } from './pooled-checkout.ts';

async function project() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'orca-pool-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const [folder, env] = [join(root, 'shop'), { PATH: process.env.PATH, HOME: root }];
  const sh = (script, cwd = folder) => execFileSync('sh', ['-c', script], { cwd, env, encoding: 'utf8' }).trim();
  mkdirSync(folder);
  sh('git init -q; git config user.name T; git config user.email t@example.invalid; git config core.fileMode false');
  function commit(files) {
    sh('git rm -rqf --ignore-unmatch .');
    for (const [path, text] of Object.entries({ '.gitignore': '*.o\n', ...files })) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    return sh('git add -A; git commit -qm Next --allow-empty; git rev-parse HEAD');
  }
  const judged = { repository: await repositoryAt(folder, env), store: join(root, 'store') };
  return { root, sh, commit, take: (id) => PooledCheckout.take(judged, id) };
}

const LIST =
  "find . -path ./.git -prune -o -print | sort; grep -r '' --exclude-dir=.git . | sort; find . -path ./.git -prune -o -type f -perm -100 -print";
const MISCHIEF = [
  'echo x >>a',
  'rm -f a; mkdir a; touch a/inner',
  'chmod +x a d/b',
  'touch util.o d/util.o junit.xml',
  'mkdir -p empty/deeper',
  'rm -rf d',
  'mv d moved; ln -s moved d',
  'git init -q nested',
  'git config core.bare true; echo "*" >.gitignore',
  'touch "$(printf "odd\\377")"',
];

test('whatever ran before, a checkout is the same as a fresh clone of its commit', async () => {
  const { root, sh, commit, take } = await project();
  const trees = [
    { a: '1', 'd/b': '1' },
    { a: '2', 'd/c': '1' },
    { 'a/b': '1', d: '1' },
    { a: '1\n', '.gitattributes': '* eol=crlf' },
  ];
  const commits = trees.map(commit);
  const fresh = commits.map((id, at) => sh(`git clone -qn shop ${at}; cd ${at}; git checkout -q ${id}; ${LIST}`, root));
  await fc.assert(
    fc.asyncProperty(fc.nat(trees.length - 1), fc.subarray(MISCHIEF), async (at, mischief) => {
      const checkout = await take(commits[at]);
      expect(sh(LIST, checkout.path)).toBe(fresh[at]);
      expect(sh('git rev-parse HEAD; git status --porcelain', checkout.path)).toBe(commits[at]);
      sh(`{ :; ${mischief.map((each) => `${each};`).join(' ')} } 2>/dev/null || :`, checkout.path);
      await checkout.giveBack();
    }),
    { seed: 1, numRuns: 25, endOnFailure: true },
  );
});

test('only the files that differ from a build are newer than it, and a deletion rules its output out', async () => {
  const { commit, take } = await project();
  const [base, first, second, third] = [{ a: '0', b: '0' }, { a: '1', b: '0' }, { a: '0', b: '1' }, { a: '0' }].map(
    commit,
  );
  const builtAt = Date.now() - 1000;
  for (const [id, newer] of [
    [first, ['a']],
    [second, ['b']],
    [base, []],
  ]) {
    const checkout = await take(id);
    expect(await checkout.dateFrom(base)).toBe(true);
    expect(['a', 'b'].filter((name) => statSync(join(checkout.path, name)).mtimeMs > builtAt)).toEqual(newer);
    await checkout.giveBack();
  }
  const [one, other] = [await take(third), await take(base)];
  expect(await one.dateFrom(base)).toBe(false);
  expect(other.path).not.toBe(one.path);
  await Promise.all([one.giveBack(), other.giveBack()]);
});
