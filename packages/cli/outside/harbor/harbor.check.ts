// Harbor's own validator and agent loader. Needs a `python` on PATH that has Harbor, and a built Orca.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { bash, call, type World, world } from '../../e2e/harness.ts';
import { DONE, http } from '../../e2e/requests.ts';

const run = promisify(execFile);
const CHECKOUT = resolve(import.meta.dirname, '../../../..');
const PYTHON = { HARBOR_TELEMETRY: 'off', LITELLM_LOCAL_MODEL_COST_MAP: 'True', PYTHONDONTWRITEBYTECODE: '1' };

function validate(w: World, file: string) {
  return run('python', ['-m', 'harbor.utils.trajectory_validator', file], { cwd: w.cwd, env: { ...w.env, ...PYTHON } });
}

it("exports a trajectory that Harbor's validator accepts", async () => {
  const script = [
    { reasoning: 'Look first.', ...call('read_file', { file_path: 'a.txt' }) },
    http(503),
    call('delegate_task', { task: 'look' }),
    { text: 'Child.' },
    call('no_such_tool', '{"broken'),
    DONE,
    DONE,
  ];
  const w = await world(script, { files: { 'a.txt': 'a' }, appendOnly: false });
  const { id } = await w.exec(['go']);
  await w.exec(['--resume', id, 'more']);
  const { stdout } = await w.orca(['export', id, '--format', 'atif']);
  w.put('good.json', stdout);
  await validate(w, 'good.json');

  w.put('bad.json', stdout.replace('"step_id": 2', '"step_id": 9'));
  await expect(validate(w, 'bad.json')).rejects.toThrow('step_id');
});

it('installs and runs through the adapter, and takes only a failure for an error', async () => {
  const absent = `absent-${randomUUID()}`;
  const w = await world(
    ({ body: { messages } }) => {
      if (messages[1].content === 'Fail') return http(401);
      if (messages[1].content === 'Get stuck') return bash('cat missing');
      return messages.at(-1)?.role === 'tool' ? DONE : bash(`pkill -f ${absent}; printf made > out.txt`);
    },
    { appendOnly: false },
  );
  const logs = join(w.root, 'agent logs');
  mkdirSync(logs);
  const packed = await run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', w.root], {
    cwd: CHECKOUT,
  });
  // The scratch home has no npm settings, and the install needs this machine's registry.
  const npm = async (name: string) => (await run('npm', ['config', 'get', name])).stdout.trim();
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(ORCA|DEEPSEEK)_/.test(name))),
    ...w.env,
    ...PYTHON,
    npm_config_userconfig: await npm('userconfig'),
    npm_config_cache: await npm('cache'),
    npm_config_offline: 'false',
    PYTHONPATH: join(CHECKOUT, 'integrations/harbor'),
    ORCA_PACKAGE: join(w.root, packed.stdout.trim().split('\n').at(-1) ?? ''),
  };
  // The model kills by a word of its task, which must match no process of the adapter's.
  const task = `--make "out.txt", stop ${absent}, with 'quotes' and $(touch never)`;
  const driving = run('python', [join(import.meta.dirname, 'drive.py'), logs], { cwd: w.cwd, env });
  driving.child.stdin?.end(JSON.stringify(['Fail', 'Get stuck', task]));
  const { stdout } = await driving;
  const [failed, gaveUp, done] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

  expect([failed.error, gaveUp.error, done.error]).toEqual([expect.stringContaining('HTTP 401'), null, null]);
  expect([w.read('out.txt'), w.exists('never')]).toEqual(['made', false]);
  const requests = w.simulator.requests.filter(({ body }) => body.messages[1].content === task);
  expect(requests.map(({ body }) => body.model)).toEqual(['deepseek-v4-pro', 'deepseek-v4-pro']);
  expect(requests[0]?.body).toMatchObject({ reasoning_effort: 'max', tools: { length: 4 } });
  expect(done.n_input_tokens).toBe(requests.reduce((sum, { usage }) => sum + usage!.prompt_tokens, 0));
  await validate(w, join(logs, 'trajectory.json'));
});
