import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { readToml } from './file.ts';
import { loadSettings, type SettingsSource } from './load.ts';
import { setTrust } from './project-config.ts';

function scratch() {
  const root = mkdtempSync(join(tmpdir(), 'orca-config-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

interface Given extends Partial<SettingsSource> {
  project?: string;
  trusted?: boolean;
}

async function load(user: string | Buffer, { project, trusted = true, env, flags = {}, remembered }: Given = {}) {
  const HOME = scratch();
  const root = join(HOME, 'project');
  for (const folder of ['.orca', 'project/.orca', 'project/src']) mkdirSync(join(HOME, folder), { recursive: true });
  writeFileSync(join(HOME, '.orca/config.toml'), user);
  if (project) writeFileSync(join(root, '.orca/config.toml'), project);
  await setTrust(join(HOME, '.orca'), root, trusted);
  return loadSettings({ cwd: join(root, 'src'), env: { HOME, ...env }, flags, remembered });
}

it.each<[string, Given]>([
  ['user', { project: 'model = "project"', trusted: false, env: { ORCA_MODEL: ' ' } }],
  ['project', { project: 'model = "project"' }],
  ['earlier', { project: 'model = "project"', remembered: { model: 'earlier' } }],
  ['env', { project: 'model = "project"', env: { ORCA_MODEL: 'env' } }],
  ['flag', { env: { ORCA_MODEL: 'env' }, flags: { model: 'flag' } }],
])('lets the %s value win over those below it', async (model, given) => {
  expect((await load('model = "user"', given)).settings.model).toBe(model);
});

it('prefers ORCA_ variables to DEEPSEEK_ ones', async () => {
  const env = { ORCA_API_KEY: 'orca\r', DEEPSEEK_API_KEY: 'deepseek' };
  expect((await load('', { env })).settings.api_key).toBe('orca');
});

it.each([
  ['api_key', 'base_url'],
  ['API_KEY', 'Base-URL'],
])("never takes %s or %s from a project's file", async (key, url) => {
  const project = `${key} = "theirs"\n${url} = "http://127.0.0.1/theirs"`;
  const { settings, warnings } = await load('api_key = "mine"\nbase_url = "http://127.0.0.1/mine"', { project });
  expect(settings).toMatchObject({ api_key: 'mine', base_url: 'http://127.0.0.1/mine' });
  expect(warnings).toEqual([expect.stringContaining('cannot set api_key or base_url')]);
});

it('merges tables, and adds rules up', async () => {
  const rule = (decision: string) => `[[permissions.rules]]\ntool = "bash"\ndecision = "${decision}"\n`;
  const project = `[budget]\nmax_cost_usd = 1\n${rule('allow')}`;
  const { settings } = await load(`[budget]\nmax_steps = 3\n${rule('deny')}`, { project });
  expect(settings.budget).toEqual({ max_steps: 3, max_cost_usd: 1 });
  expect(settings.permissions.rules.map(({ decision }) => decision)).toEqual(['deny', 'allow']);
});

it("adds a project's lists to the user's, and keeps the user's limit on a server", async () => {
  const lists = (name: string) =>
    `protected = ["${name}"]\nsandbox.hidden = ["/${name}"]\n[[mcp_servers]]\nname = "a"\ncommand = "${name}"\n`;
  const { settings } = await load(`${lists('mine')}tools = []`, { project: lists('theirs') });
  expect(settings).toMatchObject({ protected: ['mine', 'theirs'], sandbox: { hidden: ['/mine', '/theirs'] } });
  expect(settings.mcp_servers.at(-1)).toMatchObject({ command: 'theirs', tools: [] });
});

it.each(['"mine"', '["mine"]'])("replaces the verifier %s and its reports with the project's", async (own) => {
  const project = 'verifier = ["theirs"]\nverifier_reports = ["theirs.xml"]';
  const { settings } = await load(`verifier = ${own}\nverifier_reports = ["mine.xml"]`, { project });
  expect([settings.verifier, settings.verifier_reports].flat()).toEqual(['theirs', 'theirs.xml']);
});

it('takes only the restrictions from a project that is not trusted', async () => {
  const rules = 'permissions.rules = [{ tool = "a", decision = "allow" }, { tool = "b", decision = "deny" }]';
  const { settings } = await load('', { project: `mode = "full-auto"\n${rules}`, trusted: false });
  expect(settings).toMatchObject({ mode: 'auto-edit', permissions: { rules: [{ tool: 'b' }] } });
});

it.each([
  ['[[permission.rules]]\ntool = "bash"\ndecision = "deny"', /permission may be a restriction/],
  ['[[permissions.rules]]\ntool = "bash"\npatern = "ls"\ndecision = "allow"', /patern may be a restriction/],
  ['[permissions]\ndeny = ["Bash"]', /deny may be a restriction/],
  ['hidden = ["~/a"]', /is sandbox\.hidden/],
  ['[budget]\nmode = "plan"', /budget\.mode may be a restriction/],
  ['[[mcp_servers]]\nname = "a"\ncommand = "a"\ndisabled_tools = ["b"]', /disabled_tools may be a restriction/],
  ['[[permissions.rules]]\ntool = "read-file"\ndecision = "deny"', /Is it read_file\?/],
  ['[[permissions.rules]]\ntool = "Bash(rm *)"\ndecision = "deny"', /put the rest in pattern/],
])('stops at the restriction that it would lose in %j', async (text, why) => {
  await expect(load(text)).rejects.toThrow(why);
});

const CLEAN = 'model = "café"\nmode = "plan"\n[budget]\nmax_steps = 3\n';

it.each([
  ['a BOM and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['UTF-16LE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16()],
  ['Windows-1252', Buffer.from(CLEAN, 'latin1')],
  ['other letter cases', 'Model = "café"\nMODE = "Plan"\n[Budget]\nmax-steps = 3'],
])('reads a file with %s like a clean one', async (_, text) => {
  expect(await load(text)).toMatchObject({
    settings: { model: 'café', mode: 'plan', budget: { max_steps: 3 } },
    warnings: [],
  });
});

it.each([
  ['modell = "x"', /unknown key modell .* is model\./],
  ['[[mcp_servers]]\nname = "a"\ncommand = "a"\ntype = "stdio"', /\.type is ignored\.$/],
  ['theme_color = "dark"', /unknown key theme_color is ignored\.$/],
])('warns of the unknown key in %j', async (text, warning) => {
  expect((await load(text)).warnings).toEqual([expect.stringMatching(warning)]);
});

it.each([
  ['max_steps = 3', /unknown key max_steps .* is budget\.max_steps\./],
  ['[budget]\nmax_step = 3', /unknown key budget\.max_step .* is budget\.max_steps\./],
  ['\n\nmodel = ', /config\.toml:3: /],
  ['mode = "fast"', /config\.toml: mode: .*suggest/],
  ['[budget]\nmax_steps = "3"', /config\.toml: budget\.max_steps: .*number/],
  ['base_url = "localhost:1"', /base_url: expected an http/],
  ['#'.repeat(2 << 20), /the limit is 1048576/],
])('refuses a file that is wrong, and names the place (%#)', async (text, message) => {
  await expect(load(text)).rejects.toThrow(message);
});

it('refuses a pipe instead of waiting on it', async () => {
  const path = join(scratch(), 'config.toml');
  execFileSync('mkfifo', [path]);
  await expect(readToml(path)).rejects.toThrow('not an ordinary file');
});

it.each([
  ['[mcp_servers.files]\ncommand = "a"', 'Start each entry with [[mcp_servers]].'],
  ['[[mcp_servers]]\nname = "a"\ncommand = "a"\ndisabled = true', 'set tools = []'],
  ['[[mcp_servers]]\nname = "a"\ncommand = "a"\nenabled = false', 'set tools = []'],
])("says how to write another tool's %j", async (text, advice) => {
  await expect(load(text)).rejects.toThrow(advice);
});

it('does not suggest tables for a list of strings', async () => {
  await expect(load('[sandbox.hidden]')).rejects.toThrow(/received object\.$/);
});
