import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { like, play, results, rule, together } from './guards.ts';
import { bash, call, lacks, type World, world, write } from './harness.ts';

const read = (path: string) => call('read_file', { path });
const connect = (port: string) => `exec 3<>/dev/tcp/127.0.0.1/${port}`;

const PROJECT = {
  'package.json': '{"scripts":{"test":"node -e 0"}}',
  'server.js': `require('http').createServer((_, reply) => reply.end('pong')).listen(3000)`,
  'client.js': `const get = () => fetch('http://127.0.0.1:3000').then((r) => r.text()).then(console.log, get); get()`,
};

describe.skipIf(lacks('bwrap'))('the sandbox', () => {
  it('lets ordinary work through, unasked', async () => {
    const w = await world(
      play(
        together(
          bash('git switch -qc topic && echo a > a.txt && git add . && git commit -qm Add && git status --short'),
          bash('npm test'),
          bash('node server.js', { background: true }),
          bash('node client.js'),
          bash('pkill -f no-such-server.js'),
        ),
      ),
      { files: PROJECT, git: true },
    );
    const run = await w.exec(['go']);
    expect(results(run)).toEqual(
      [
        /^success/,
        /^success/,
        /^success/,
        /^success.*\npong/,
        process.platform === 'linux' ? /Exit code 1/ : /stop_job/,
      ].map(like),
    );
    expect([run.code, w.git('log', '-1', '--format=%s', 'topic')]).toEqual([0, 'Add']);
  });

  it('stops writes outside and to what git or Orca would run, and says how to ask', async () => {
    const paths = ['../out', '../user/.bashrc', '.git/hooks/pre-commit', '.git/config', '.orca/config.toml'];
    const commands = paths.map((path) => bash(`echo bad >> ${path}`));
    const w = await world(play(together(...commands, ...paths.slice(2).map((path) => write(path, 'bad')))), {
      files: { '.orca/config.toml': '' },
      git: true,
    });
    expect(results(await w.exec(['go']))).toEqual([
      ...Array(5).fill(like(/^error.*permission "unsandboxed"/)),
      ...Array(3).fill(like(/not writable/)),
    ]);
    expect(paths.filter((path) => w.exists(path) && w.read(path).includes('bad'))).toEqual([]);
  });

  it("hides credentials and Orca's home from commands and file tools", async () => {
    const paths = ['../user/.ssh/id', '../user/.orca/notes', '../user/diary'];
    const search = call('grep', { pattern: 'secret', path: '../user' });
    const w = await world(play(together(bash(`cat ${paths.join(' ')} ../user/open`), search, ...paths.map(read))), {
      config: '[sandbox]\nhidden = ["~/diary"]',
    });
    for (const path of paths) w.put(path, 'secret-kept\n');
    w.put('../user/open', 'secret-shared\n');
    expect(results(await w.exec(['go']))).toEqual([/shared/, /shared/, /hidden/, /hidden/, /hidden/].map(like));
    expect(w.sent()).not.toContain('secret-kept');
  });

  it('has no network until that is allowed, and then still confines writes', async () => {
    const network = { permission: 'network' };
    const w = await world(
      play(together(bash('bash dial.sh'), bash('bash dial.sh', network), bash('touch ../out', network))),
      { config: rule('allow', 'bash:network', '*') },
    );
    w.put('dial.sh', connect(new URL(w.simulator.url).port));
    expect(results(await w.exec(['go']))).toEqual([/permission "network"/, /^success/, /Read-only/].map(like));
  });

  it("gives commands and file tools one /tmp, and leaves the host's alone", async () => {
    const host = mkdtempSync('/tmp/orca-host-');
    onTestFinished(() => rmSync(host, { recursive: true }));
    writeFileSync(join(host, 'log'), 'from the user');
    const w = await world(
      play(
        together(
          write(`${host}/a.sh`, `echo from the script > ${host}/b`),
          bash(`sh ${host}/a.sh`),
          read(`${host}/b`),
          bash(`cat ${host}/log`),
          read(`${host}/log`),
        ),
        write(`${host}/log`, 'changed'),
      ),
    );
    const run = await w.exec(['go']);
    expect(results(run)).toEqual([/^success/, /^success/, /from the script/, /of its own/, /from the user/].map(like));
    expect(run.of('approval.requested')).toMatchObject([{ reason: `Change ${host}/log, outside the workspace?` }]);
    expect([existsSync(`${host}/a.sh`), run.outcome.files_changed]).toEqual([false, []]);
  });

  it('refuses git commands that it would stop halfway, and undoes the removal of .git', async () => {
    const files = { 'app/a': 'a', b: 'b' };
    const inSubfolder = await world(play(bash('git stash')), { files, git: true });
    for (const name of ['app/a', 'b']) inSubfolder.put(name, 'edited');
    expect(results(await inSubfolder.exec(['go', '--cwd', 'app']))).toEqual([like(/fail halfway/)]);
    expect([inSubfolder.read('app/a'), inSubfolder.git('stash', 'list')]).toEqual(['edited', '']);

    const atRoot = await world(play(bash('rm -rf .git')), { files, git: true });
    await atRoot.exec(['go']);
    expect((await atRoot.orca(['undo', 'last'])).code).toBe(0);
    expect(atRoot.git('log', '--format=%s')).toBe('Start');
  });

  it('sends `git init` to be approved, and leaves nothing behind', async () => {
    const run = await (await world(play(bash('git init && git add .')))).exec(['go']);
    expect([results(run), run.outcome.files_changed]).toEqual([[like(/permission "unsandboxed"/)], []]);
  });

  it("holds a fork's setup command, which may run what the model wrote", async () => {
    const w: World = await world(
      play(() => write('setup.sh', `touch ${w.cwd}/out; echo ran-the-new-setup; false`)),
      { files: { 'setup.sh': '' }, git: true, config: '[worktree]\nsetup = "sh setup.sh"', appendOnly: false },
    );
    const source = (await w.orca(['spawn', 'go'])).stdout.trim();
    await w.orca(['wait', source]);
    const fork = (await w.orca(['fork', source])).stdout.trim();
    expect((await w.exec(['--resume', fork, 'again'])).outcome.reason).toContain('ran-the-new-setup');
    expect(w.exists('out')).toBe(false);
  });

  it('holds the verifier too', async () => {
    const w = await world(play(write('check.sh', 'touch ran; touch ../out; true')));
    const run = await w.exec(['--verifier', 'sh check.sh', 'go']);
    expect([run.outcome.verified, w.exists('ran'), w.exists('../out')]).toEqual([true, true, false]);
  });

  it("lets a spawned session commit to its own branch and touch nothing else of the user's", async () => {
    const w: World = await world(
      play(() =>
        together(
          bash('npm test && echo a > a.txt && git add . && git commit -qm Add && echo committed-$?'),
          bash('git update-ref refs/heads/main HEAD'),
          bash(`touch ${w.cwd}/b.txt`),
          write(`${w.cwd}/b.txt`, 'b'),
          bash(`ls -R ${w.home}/runtime/daemon`),
        ),
      ),
      { files: PROJECT, git: true },
    );
    const id = (await w.orca(['spawn', 'go'])).stdout.trim();
    expect((await w.orca(['wait', id])).code).toBe(0);
    expect(w.sent()).toMatch(/committed-0[^]*Overwrote .*b\.txt[^]*daemon.: No such file/);
    expect(w.git('log', '--format=%s', 'main')).toBe('Start');
    expect(w.git('log', '--format=%s', '--branches=orca')).toContain('Add');
    expect(w.git('status', '--short')).toBe('');
  });
});
