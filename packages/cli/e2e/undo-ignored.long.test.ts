import { execFileSync, spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { like, play, results, rule } from './guards.ts';
import { bash, call, lacks, until, type World, world, write } from './harness.ts';

const FILES = {
  '.gitignore': '.env\ndata/\n*.db\n*.db-*\n*.log\ndist\n/forks\n',
  '.env.example': 'TOKEN=\n',
  'app.js': 'one\n',
};
const DATA = `echo TOKEN=mine > .env; chmod 600 .env; mkdir -p data/deep; echo rows > data/deep/a.csv; ln -s deep data/link
  head -c 11000000 /dev/urandom > video.bin`;
const NESTED = (folder: string) =>
  `git init -q ${folder}; (cd ${folder}; echo a > a; git add a; git commit -qm one; git gc -q; git commit -qm two --allow-empty; echo b > a; git add a; echo c > a)`;
/** Every file with its mode and content, and each repository's history and index. */
const STATE = `find . -name .git -prune -o ! -type d -printf '%p %m %l\\n' | sort; find . -name .git -prune -o -type f -size -20M -exec cksum {} + | sort
  for git in $(find . -name .git | sort); do git --git-dir=$git log --all --format=%H; git --git-dir=$git ls-files -s; git --git-dir=$git fsck --no-dangling; done`;

function sh({ cwd, env }: World, script: string): string {
  return execFileSync('bash', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

async function project(setup: string, replies: Parameters<typeof play>, config?: string) {
  const w = await world(play(...replies), { files: FILES, git: true, config });
  sh(w, setup);
  return w;
}

describe.skipIf(lacks('bwrap'))("undo in the user's own folder", () => {
  it.each([
    ['git clean -fdx', DATA],
    ['rm -rf data video.bin', DATA],
    ['cp .env.example .env', DATA],
    ['mv .env env.txt; mv data moved; echo short > video.bin', DATA],
    ['head -c 11000000 /dev/zero > app.js', 'echo uncommitted > app.js'],
    [': > .gitignore; echo TOKEN=other > .env', DATA],
    ['git clean -ffdx', `${NESTED('lib')}; ${NESTED('forks/tool')}`],
    [
      'git reset --hard',
      'echo staged > app.js; echo new > new.js; git add .; git rm -q .env.example; echo edited > app.js',
    ],
    ['rm -rf .git/index; git add .', 'echo staged > app.js; git add .; echo edited > app.js'],
    ['git reset --hard', 'git config core.splitIndex true; echo staged > app.js; git add .; echo edited > app.js'],
    ['rm -rf dist', 'mkdir -p dist/certs; echo mine > dist/index.html; echo mine > dist/certs/notes.txt'],
    ['cp .env.example dist/config.json', 'mkdir dist; echo mine > dist/config.json'],
  ])('puts back all that `%s` took', async (command, setup) => {
    const w = await project(setup, [bash(command)]);
    const original = sh(w, STATE);
    await w.exec(['go']);
    expect(sh(w, STATE)).not.toBe(original);
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 0 });
    expect(sh(w, STATE)).toBe(original);
  });

  const hasReftable = /ref-format/.test(spawnSync('git', ['init', '-h']).stdout.toString());
  it
    .skipIf(!hasReftable)
    .each([
      'git reset --hard',
      'git reset --hard HEAD~; git branch -D side; git tag -d v1',
      'git stash drop stash@{1}',
      'git stash clear',
      'rm -rf .git/reftable .git/HEAD .git/index',
    ])('puts back all that `%s` took from a reftable', async (command) => {
    const setup = `rm -rf .git; git init -q --ref-format=reftable; git add .; git commit -qm one; git branch side; git tag v1
      git commit -qm two --allow-empty; for n in 1 2; do echo $n > app.js; git stash -qm é$n; done
      echo staged > app.js; git add .; echo edited > app.js`;
    const w = await project('', [bash(command)]);
    // The harness puts Node's folder first, which may hold an older git.
    w.env.PATH = `${process.env.PATH}:${w.env.PATH}`;
    sh(w, setup);
    const state = `(git symbolic-ref HEAD; git for-each-ref; git stash list; git ls-files -s; cat app.js) 2>&1 || :`;
    const original = sh(w, state);
    await w.exec(['go']);
    expect(sh(w, state)).not.toBe(original);
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 0 });
    expect(sh(w, state)).toBe(original);
  });

  it('leaves alone what a build adds and rewrites', async () => {
    const w = await project('mkdir dist; echo old > dist/app.js', [
      bash('echo new | tee app.js dist/app.js dist/b.json'),
    ]);
    expect((await w.exec(['go'])).of('warning')).toEqual([]);
    expect((await w.orca(['undo', 'last'])).stdout).toBe('restored app.js\n');
  });

  it('tells the user, keeps ignored files out of the diff, and redoes', async () => {
    const w = await project(DATA, [bash('cp .env.example .env; echo two > app.js; mkdir dist; touch dist/app.js')]);
    const run = await w.exec(['go']);
    expect(run.outcome.files_changed).toEqual(['app.js']);
    expect(run.of('warning')).toEqual([{ code: 'ignored_changed', message: like(/: \.env\. `orca undo` puts/) }]);
    expect((await w.orca(['undo', 'last'])).stdout).toBe('restored .env\nrestored app.js\n');
    await w.orca(['undo', 'last']);
    expect([w.read('.env'), w.exists('dist/app.js')]).toEqual(['TOKEN=\n', true]);
    expect((await w.orca(['diff', 'last'])).stdout).not.toContain('TOKEN');
  });

  it.skipIf(lacks('python3'))(
    'lets a command write a database beside what is too large to copy, and undoes that',
    async () => {
      const sql = (script: string) => `python3 -c "import sqlite3; db = sqlite3.connect('data/dev.db'); ${script}"`;
      const setup = `mkdir data; truncate -s 400M data/dump.bin; ${sql("db.executescript('create table users(a); insert into users values(7)')")}`;
      const w = await project(setup, [
        bash(sql("db.execute('drop table users')")),
        bash('rm -rf data/dump.bin; echo done'),
      ]);
      const [dropped, removed] = results(await w.exec(['go']));
      expect(dropped).toMatch(/^success/);
      expect(removed).toMatch(/undo has no copy: \S+\/data\/dump\.bin\. .*permission "unsandboxed"/);
      await w.orca(['undo', 'last']);
      expect([w.exists('data/dump.bin'), sh(w, sql("print(*db.execute('select * from users'))"))]).toEqual([
        true,
        '(7,)\n',
      ]);
    },
  );

  it.each([
    ['a folder of many large files', 'mkdir data; for n in $(seq 40); do truncate -s 10M data/$n; done', 'data/1'],
    ['a large file that is not ignored', 'truncate -s 100M model.bin', 'model.bin'],
    ['the history of a ninth nested repository', 'for n in $(seq 9); do git init -q r$n; done', 'r9/.git/HEAD'],
  ])('keeps %s from a sandboxed command', async (_, setup, path) => {
    const w = await project(setup, [bash(`git clean -ffdx; echo x > ${path}; mv ${path.split('/')[0]} away`)]);
    const original = sh(w, `cksum ${path}`);
    expect(results(await w.exec(['go']))).toEqual([like(/^error.* is read-only, as undo could not restore it/)]);
    expect(sh(w, `cksum ${path}`)).toBe(original);
  });

  it('lets an approval or a setting give up what has no copy', async () => {
    const setup = 'mkdir data; truncate -s 100M data/a big';
    const config = `[sandbox]\nwritable = ["data"]\n${rule('allow', 'bash:unsandboxed', 'rm big')}`;
    const w = await project(setup, [bash('rm data/a'), bash('rm big', { permission: 'unsandboxed' })], config);
    const run = await w.exec(['go']);
    expect([w.exists('data/a'), w.exists('big')]).toEqual([false, false]);
    expect(run.of('warning').map(({ code }) => code)).toEqual(['no_copy', 'no_copy']);
    expect(await w.orca(['undo', 'last'])).toMatchObject({ code: 1, stderr: like(/alone big: it was too large/) });
  });

  it('leaves build output, and what the turn itself made, to its commands', async () => {
    const w = await project('mkdir dist env; touch env/pyvenv.cfg; truncate -s 400M dist/bundle env/lib', [
      bash('truncate -s 100M made'),
      bash('rm -r dist env made'),
    ]);
    const run = await w.exec(['go']);
    expect([results(run), run.of('warning')]).toEqual([[like(/^success/), like(/^success/)], []]);
  });

  it('sets the earlier content aside if the file has changed since', async () => {
    const w = await project(DATA, [bash('cp .env.example .env')]);
    await w.exec(['go']);
    w.put('.env', 'TOKEN=retyped\n');
    const { stderr } = await w.orca(['undo', 'last']);
    const aside = /alone \.env: it has changed since, so its earlier content is in (\S+)/.exec(stderr)?.[1] ?? '';
    expect([w.read('.env'), w.read(aside)]).toEqual(['TOKEN=retyped\n', 'TOKEN=mine\n']);
  });

  it('goes back through commands and file tools that changed one ignored file in turn', async () => {
    const steps = [
      bash('echo 1 > .env'),
      bash('echo 2 > .env'),
      call('read_file', { path: '.env' }),
      write('.env', '3'),
      bash('rm .env'),
    ];
    const w = await project(DATA, steps, rule('allow', 'read_file', '.env'));
    await w.exec(['go']);
    expect([(await w.orca(['undo', 'last'])).code, w.read('.env')]).toEqual([0, 'TOKEN=mine\n']);
  });

  it('takes a step that was killed', async () => {
    const w = await project(DATA, [bash('git clean -fdx; sleep 60')]);
    const original = sh(w, STATE);
    const run = w.start(['exec', 'go']);
    await until(() => !w.exists('video.bin'));
    run.child.kill('SIGKILL');
    await run.done;
    await w.orca(['undo', 'last']);
    expect(sh(w, STATE)).toBe(original);
  });

  it.each([
    ['ends', 'exit', 'uncommitted\n'],
    ['goes on', 'sleep 60', 'one\n'],
  ])('covers what a job does while the model thinks, and then %s', async (_, ending, restored) => {
    const job = `until [ -e .git/go ]; do sleep 0.02; done; git clean -fdx; git checkout .; touch .git/done; ${ending}`;
    const w: World = await project(`${DATA}; echo uncommitted > app.js; echo notes > notes`, [
      bash(job, { background: true }),
      async () => {
        w.put('.git/go', '');
        await until(
          () =>
            w.exists('.git/done') && (ending !== 'exit' || !sh(w, `grep -ls '.git/g[o]' /proc/[0-9]*/cmdline || :`)),
        );
        return bash('true');
      },
    ]);
    await w.exec(['go']);
    const aside = /its earlier content is in (\S+)/.exec((await w.orca(['undo', 'last'])).stderr)?.[1];
    expect(['.env', 'notes', 'app.js'].map(w.read)).toEqual(['TOKEN=mine\n', 'notes\n', restored]);
    expect(w.read(aside ?? 'app.js')).toBe('uncommitted\n');
  });

  it('reports and undoes a tracked file that is ignored, in a SHA-256 repository', async () => {
    const w = await world(play(bash('echo new > dist/a')), { files: { '.gitignore': 'dist\n', 'dist/a': 'old' } });
    sh(w, 'git init -q --object-format=sha256; git add -f .; git commit -qm first');
    expect((await w.exec(['go'])).outcome.files_changed).toEqual(['dist/a']);
    expect([(await w.orca(['undo', 'last'])).code, w.read('dist/a')]).toEqual([0, 'old']);
  });
});
