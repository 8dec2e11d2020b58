// What people do with a local session, done with one on a worker.
import { afterAll, beforeAll, beforeEach, expect, it, onTestFailed } from 'vitest';
import { terminal } from '../../cli/e2e/tmux.ts';
import { BIN, bash, DONE, freePort, SETUP, startPool, type TestPool, until } from './pool.ts';

let pool: TestPool;

beforeAll(async () => {
  pool = await startPool({
    '.gitignore': 'node_modules\n',
    'package-lock.json': '{}',
  });
  pool.machine('user', { config: SETUP });
  await pool.startWorker('one');
});
afterAll(() => pool?.close());
beforeEach(() => onTestFailed(() => console.error(pool.logs())));

function commit(path: string, text: string) {
  pool.put(path, text);
  pool.git('add', path);
  pool.git('commit', '-qm', `Change ${path}`);
}

const lastSent = () => pool.simulator.requests.at(-1)?.raw ?? '';
const files = (id: string) => pool.git('ls-tree', '--name-only', `orca/${id}/work`);

it('runs the setup again for a changed lockfile, and not for every commit', async () => {
  async function stamp() {
    const id = await pool.spawn('Copy the stamp', (step) => [bash('cp node_modules/stamp stamp.txt')][step] ?? DONE);
    await pool.must('wait', id);
    return pool.git('show', `orca/${id}/work:stamp.txt`);
  }
  const first = await stamp();
  commit('notes.txt', 'No lockfile.');
  expect(await stamp()).toBe(first);
  commit('package-lock.json', '{"lockfileVersion":3}');
  expect(await stamp()).not.toBe(first);
});

it('leaves a denied call undone, and tells the model why', async () => {
  const id = await pool.spawn('Be denied', (step) => [bash('echo no > denied.txt')][step] ?? DONE, '--mode', 'suggest');
  expect((await pool.orca(['wait', id])).code).toBe(3);
  await pool.must('deny', id, 'Not that file');
  await pool.must('wait', id);
  expect(lastSent()).toContain('Not that file');
  expect(files(id)).not.toContain('denied.txt');
});

it('takes an approval and a follow-up from an attached TUI', async () => {
  const replies = [bash('echo yes > attached.txt'), { text: 'Written as approved.' }, { text: 'Nothing is left.' }];
  const id = await pool.spawn('Be attached to', (step) => replies[step] ?? DONE, '--mode', 'suggest');
  expect((await pool.orca(['wait', id])).code).toBe(3);
  const tui = terminal(pool, ['attach', id]);
  await tui.shows('Allow once');
  tui.press('Tab', 'Enter');
  await tui.shows('Written as approved.');
  await pool.must('wait', id);
  await tui.enter('What is left?', 'Nothing is left.');
  await pool.must('wait', id);
  expect(files(id)).toContain('attached.txt');
});

it('shows the inspector each request as the worker sent it', async () => {
  const before = pool.simulator.requests.length;
  const id = await pool.spawn('Be inspected', (step) => [bash('pwd')][step] ?? DONE);
  await until('its requests', () => pool.simulator.requests.length === before + 2);
  const { child, output } = pool.start(process.execPath, [BIN, 'inspect', '--no-open', id], pool.env);
  const url = await until('its URL', () => /http:\S+?\/\w+\//.exec(output.stdout + output.stderr)?.[0]);
  const shown = async (n: number) => (await fetch(`${url}sessions/${id}/requests/${n}`)).text();
  for (const n of [1, 2])
    await expect.poll(() => shown(n), { timeout: 60_000 }).toBe(pool.simulator.requests[before + n - 1]?.raw);
  child.kill();
});

it("takes its role from the user's files, and keeps to that role's tools", async () => {
  const agent = (prompt: string) => `---\ndescription: Takes notes.\ntools: Read\n---\n${prompt}\n`;
  pool.put('../user/.claude/agents/scribe.md', agent('You only take notes.'));
  pool.put('../user/.claude/agents/diarist.md', agent('You keep a private diary.'));
  const id = await pool.spawn('Take a role', (step) => [bash('echo no > role.txt')][step] ?? DONE, '--agent', 'scribe');
  await pool.must('wait', id);
  expect(lastSent()).toContain('You only take notes.');
  expect(files(id)).not.toContain('role.txt');
  expect(pool.git('--git-dir', pool.bare, 'log', '--all', '-p')).not.toContain('private diary');

  expect(await pool.orca(['spawn', '--remote', '--agent', 'nobody', 'Task'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('There is no agent nobody'),
  });
});

it("follows the guidance of the session's commit, not of one that the worker saw earlier", async () => {
  async function told() {
    await pool.must('wait', await pool.spawn('Be guided', () => DONE));
    return lastSent().match(/Indent with tabs|Helps (early|late)/g);
  }
  // The worker's checkout for these lockfiles starts with the guidance in it.
  commit('package-lock.json', '{"name":"guided"}');
  commit('AGENTS.md', 'Indent with tabs.');
  commit('.agents/agents/helper.md', '---\ndescription: Helps early.\n---\nHelp.\n');
  expect(await told()).toEqual(['Indent with tabs', 'Helps early']);
  pool.git('rm', '-q', 'AGENTS.md');
  commit('.agents/agents/helper.md', '---\ndescription: Helps late.\n---\nHelp.\n');
  expect(await told()).toEqual(['Helps late']);
});

it('reaches a server on this machine directly, whatever the proxy', async () => {
  const env = { ...pool.env, https_proxy: `http://127.0.0.1:${await freePort()}` };
  const { code, stdout, stderr } = await pool.orca(['spawn', '--remote', 'Skip the proxy'], env);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  await pool.must('wait', stdout.trim());
});
