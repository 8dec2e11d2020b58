import { expect, it } from 'vitest';
import { bash, call, world, write } from './harness.ts';
import { DONE, http } from './requests.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

it.each(['<tool_call name="read_file">{"path":"a.txt"}</tool_call>', 'It is in the file. read_file{"path":"a.txt"}'])(
  'asks again after the answer %s, and fails if the model keeps to it',
  async (text) => {
    const script = [{ text }, call('read_file', { path: 'a.txt' }), { text }, { text }, { text }];
    const w = await world(script, { files: { 'a.txt': 'pelican' } });
    const { outcome } = await w.exec(['go']);
    expect(outcome).toMatchObject({ status: 'failed', reason: expect.stringContaining('tool call as text') });
    expect(w.sent()).toContain('pelican');
  },
);

it.each(['Model do not support image input', 'Bad content'])(
  'goes on without images after a host says "%s"',
  async (message) => {
    const script = [call('read_file', { path: 'a.png' }), call('read_file', { path: 'b.png' }), DONE];
    const pixel = Buffer.from(PIXEL, 'base64');
    const w = await world(
      ({ raw }) => (raw.includes('image_url') ? http(400, { message }) : (script.shift() ?? DONE)),
      {
        files: { 'a.png': pixel, 'b.png': pixel },
        appendOnly: false,
      },
    );
    const { id, code, of } = await w.exec(['--model', 'deepseek-v4-flash', 'go']);
    expect([code, of('step.failed').length]).toEqual([0, 1]);
    expect(w.sent()).toMatch(/the host refused it[^]*b\.png is a 1x1 image, and this model cannot see images/);
    expect((await w.exec(['--resume', id, 'more'])).of('step.failed')).toEqual([]);

    // Another model may see them.
    expect((await w.exec(['--resume', id, '--model', 'deepseek-flash', 'more'])).of('step.failed')).toHaveLength(1);
  },
);

it.each([
  ['check_idea.sh', 'success'],
  ['check.sh', 'verification_failed'],
])('after %s has failed, ends as %s', async (name, status) => {
  const script = [bash(`echo 'exit 1' > check_idea.sh; sh ${name}`), write('a.txt', 'mended'), DONE, DONE];
  const w = await world(script, { files: { 'check.sh': 'exit 1' } });
  expect((await w.exec(['--mode', 'full-auto', 'go'])).outcome.status).toBe(status);
});

it('lets the model search for a committed password, and take it out', async () => {
  const password = 'made0up1password2for3a4test';
  const script = [
    bash('cat setup.sh'),
    bash(`grep -rl ${password} --exclude-dir=.git . | xargs sed -i s/${password}/REMOVED/`),
    DONE,
  ];
  const files = { 'setup.sh': `git clone https://me:${password}@git.example.invalid/a\n` };
  const w = await world(script, { files, git: true });
  expect((await w.exec(['--mode', 'full-auto', 'go'])).code).toBe(0);
  expect(w.read('setup.sh')).toContain('me:REMOVED@');
});
