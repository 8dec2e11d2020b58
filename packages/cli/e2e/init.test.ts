import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { play, withoutSandbox } from './guards.ts';
import { lacks, world } from './harness.ts';

const CONFIG = '.orca/config.toml';
const project = (test: string) => ({
  'package.json': JSON.stringify({ scripts: { test } }),
  '.npmrc':
    'registry=https://me:secret@mirror.test/npm/\n@shop:registry=https://shop.test:8443/\nupdate-notifier=false\n',
});

describe.skipIf(lacks('bwrap') || lacks('npm'))('orca init', () => {
  it('tries the verifier on a copy, writes what then takes effect, and leaves nothing else', async () => {
    const w = await world(play(), { files: project('touch ran'), git: true });
    const { code, stdout, stderr } = await w.orca(['init'], { env: { DEEPSEEK_API_KEY: undefined } });
    expect([code, stdout + stderr]).toEqual([0, expect.stringContaining('The verifier passed')]);
    expect(w.read(CONFIG)).toMatch(/^verifier = "npm test"\n[^]*\nnetwork = \["mirror.test", "shop.test:8443"\]\n$/);
    expect([w.git('status', '--porcelain'), w.git('branch'), w.simulator.requests]).toEqual([
      '?? .orca/',
      '* main',
      [],
    ]);
    for (const folder of ['scratch', 'worktrees']) expect(readdirSync(`${w.home}/runtime/${folder}`)).toEqual([]);

    expect((await w.orca(['init', '--no-verify'])).stdout).toContain('Nothing to add');
    expect((await w.exec(['go'])).outcome.verified).toBe(true);
  });

  it("keeps a stranger's config, and neither runs its set-up nor trusts it", async () => {
    const theirs = '# Ours\nmode = "full-auto"\n\n[worktree]\nsetup = "touch ~/set-up"\n';
    const w = await world(play(), { files: { Makefile: 'test:\n\ttrue\n', [CONFIG]: theirs }, git: true });
    expect((await w.orca(['init'])).stdout).toMatch(/not in effect.*orca trust/);
    expect([w.read(CONFIG), w.exists('../user/set-up')]).toEqual([`verifier = "make test"\n${theirs}`, false]);
    expect((await w.exec(['go'])).of('session.started')).toMatchObject([{ mode: 'auto-edit' }]);
  });

  it("does not trust a project for its .mcp.json's sake", async () => {
    const w = await world(play(), { files: { '.mcp.json': '{}' } });
    expect((await w.orca(['init', '--verifier', 'true'])).stdout).toMatch(/\.mcp\.json.*orca trust/);
    expect((await w.exec(['go'])).outcome.verified).toBe(false);
  });

  it.for([
    ['no-such-program', /exit code 127[^]*seems to be missing/],
    ['cat .env', /do not get \.env/],
    ['touch ~/outside', /\[sandbox\] writable/],
    ['false', /Nothing points to the sandbox/],
  ] as const)('explains why `%s` fails', async ([verifier, cause]) => {
    const w = await world(play(), { files: { '.gitignore': '.env', '.env': 'A=1' }, git: true });
    expect((await w.orca(['init', '--dry-run', '--verifier', verifier])).stdout).toMatch(cause);
    expect(w.exists(CONFIG)).toBe(false);
  });
});

it('runs nothing where no sandbox works', async () => {
  const w = await world(play());
  const { stderr } = await w.orca(['init', '--verifier', 'touch ran'], withoutSandbox(w));
  expect([stderr, w.exists('ran')]).toEqual([expect.stringContaining('is not tried'), false]);
  expect(w.read(CONFIG)).toBe('verifier = "touch ran"\n');
});

it('says what to do in a folder without tests, and with a sentence that begins with its name', async () => {
  const w = await world(play());
  expect(await w.orca(['init'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--verifier') });
  expect((await w.orca(['init', 'the', 'parser'])).stderr).toContain('put it in quotes');
  expect((await w.orca(['init the parser'])).stderr).toContain('The TUI needs a terminal');
});
