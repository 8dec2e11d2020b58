// Checks a set-up without spending a token: the only requests are for the model list and the balance.
import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Endpoint, readModelList, requestJson } from '@orca/provider';
import { ripgrepPath, sandboxProblem } from '@orca/tools';
import { gitCure, gitVersion, OLDEST_GIT } from '@orca/workspace/git';
import { removeFolder } from '@orca/workspace/repository';
import { overlayProblem } from '@orca/workspace/view';
import * as z from 'zod';
import { type Environment, listed, messageOf, plural } from '@orca/base';
import { homeProblem, orcaHome, statePath } from '../config/home.ts';
import { readToml } from '../config/file.ts';
import { endpointOf, storedKeyFiles } from '../config/keys.ts';
import { loadSettings } from '../config/load.ts';
import type { Flags } from '@orca/protocol';
import type { Settings } from '../config/settings.ts';
import { checkMcpServers } from '../tools/mcp.ts';
import { diskUsed, formatBytes } from './disk.ts';
import { checkKey } from './login.ts';
import { projectFiles } from './project-files.ts';

export interface Diagnosis {
  name: string;
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  detail: string;
  /** Left out where the detail already says what to do. */
  fix?: string;
}

const TIMEOUT_MS = 15_000;
/** The prompt and the tools alone take about 3,000 tokens. */
const MIN_WINDOW = 8192;

async function disk(home: string, env: Environment): Promise<Diagnosis> {
  const bytes = await diskUsed(existsSync(home) ? [home] : [], env);
  return bytes === undefined
    ? { name: 'disk', status: 'skipped', detail: `du could not measure ${home} in time` }
    : {
        name: 'disk',
        status: 'ok',
        detail: `${formatBytes(bytes)} used; \`orca prune\` frees merged and old sessions`,
      };
}

function atLeast(version: string, minimum: string): boolean {
  return version.localeCompare(minimum, 'en', { numeric: true }) >= 0;
}

export async function* diagnose(cwd: string, env: Environment, flags: Flags): AsyncGenerator<Diagnosis> {
  const { node } = process.versions;
  yield atLeast(node, '20.19')
    ? { name: 'node', status: 'ok', detail: node }
    : { name: 'node', status: 'failed', detail: node, fix: 'Install Node 20.19 or later.' };

  const loaded = await loadSettings({ cwd, env, flags }).catch(messageOf);
  if (typeof loaded === 'string') {
    yield {
      name: 'config',
      status: 'failed',
      detail: loaded,
      fix: 'Correct it, and run this again to check the key, the endpoint and MCP servers.',
    };
  } else {
    const files = loaded.files.filter((file) => existsSync(file)).join(', ') || 'no file; using the defaults';
    yield {
      name: 'config',
      status: loaded.warnings.length ? 'warning' : 'ok',
      detail: [files, ...loaded.warnings].join('\n'),
    };
    yield* account(loaded.settings, env);
    yield* exposedKeys(loaded.files, env);
    yield* servers(loaded.settings, cwd, env);
  }
  yield* projectFiles(
    await realpath(cwd).catch(() => cwd),
    env,
    typeof loaded === 'string' ? undefined : loaded.settings,
  );
  yield await git(env);
  yield await ripgrep(env);
  const problem = await sandboxProblem(env);
  yield problem
    ? { name: 'sandbox', status: 'warning', detail: problem, fix: 'Until then, each command needs approval.' }
    : { name: 'sandbox', status: 'ok', detail: 'works' };
  const home = orcaHome(env);
  const unusable = homeProblem(home);
  yield { name: 'home', status: unusable ? 'failed' : 'ok', detail: unusable ?? home };
  if (!unusable) yield await disk(home, env);
  if (!unusable && typeof loaded !== 'string') yield await view(loaded.settings, home);
}

async function* account(settings: Settings, env: Environment): AsyncGenerator<Diagnosis> {
  const { base_url: baseUrl, model } = settings;
  const skip = (why: string, ...names: string[]): Diagnosis[] =>
    names.map((name) => ({ name, status: 'skipped', detail: why }));
  let endpoint: Endpoint;
  try {
    endpoint = endpointOf(settings, env);
  } catch (error) {
    const missing = { name: 'key', detail: messageOf(error) };
    yield settings.remote.temporal
      ? { ...missing, status: 'warning', fix: 'Until then, only sessions with --remote can run.' }
      : { ...missing, status: 'failed' };
    return yield* skip('needs a key', 'endpoint', 'model', 'balance');
  }

  const options = { signal: new AbortController().signal, timeoutMs: TIMEOUT_MS };
  const { json, failure } = await requestJson(endpoint, '/models', options);
  const verdict = failure ?? (endpoint.apiKey ? await checkKey(endpoint) : 'unchecked');
  if (typeof verdict !== 'string' && verdict.kind === 'auth') {
    yield { name: 'key', status: 'failed', detail: verdict.message };
    return yield* skip('needs a key that works', 'endpoint', 'model', 'balance');
  }
  const unchecked = endpoint.apiKey ? 'set, but not checked' : 'this profile has none';
  yield { name: 'key', status: 'ok', detail: verdict === 'accepted' ? verdict : unchecked };
  if (failure) {
    yield {
      name: 'endpoint',
      status: 'failed',
      detail: failure.message,
      fix: 'Check base_url, your network and your proxy variables.',
    };
    return yield* skip('needs the endpoint', 'model', 'balance');
  }
  yield { name: 'endpoint', status: 'ok', detail: baseUrl };

  const models = readModelList(json) ?? [];
  const chosen = models.find(({ id }) => id === model);
  const window = chosen?.context_window ?? settings.context_window;
  if (!chosen) {
    yield {
      name: 'model',
      status: 'warning',
      detail: `The endpoint does not list ${model}; it may be an alias.`,
      fix: `Set model to one of: ${listed(models.map(({ id }) => id)) || '(it lists none)'}.`,
    };
  } else if (window < settings.context_window) {
    yield {
      name: 'model',
      status: 'warning',
      detail: `${model} is served with a window of ${window} tokens.`,
      fix: window < MIN_WINDOW ? `Start the server with at least ${MIN_WINDOW}.` : `Set context_window = ${window}.`,
    };
  } else {
    yield { name: 'model', status: 'ok', detail: model };
  }
  yield balance((await requestJson(endpoint, '/user/balance', options)).json);
}

async function* exposedKeys(configFiles: string[], env: Environment): AsyncGenerator<Diagnosis> {
  const files = storedKeyFiles(env);
  for (const file of configFiles) {
    if (/"api[_-]key":/i.test(JSON.stringify((await readToml(file)) ?? {}))) files.push(file);
  }
  for (const file of files.filter((path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o044)) {
    const detail = `${file} holds a key, and other users may read it.`;
    yield { name: 'key file', status: 'warning', detail, fix: 'Run `chmod 600` on it.' };
  }
}

async function* servers(settings: Settings, cwd: string, env: Environment): AsyncGenerator<Diagnosis> {
  for (const { name, tools, problem, warnings } of await checkMcpServers(settings, cwd, env)) {
    const detail = [`${name}: ${problem ?? plural(tools, 'tool')}`, ...warnings].join('\n');
    if (problem)
      yield { name: 'mcp', status: 'failed', detail, fix: 'Check its entry in [[mcp_servers]] or .mcp.json.' };
    else yield { name: 'mcp', status: warnings.length ? 'warning' : 'ok', detail };
  }
}

function balance(json: unknown): Diagnosis {
  const amounts = z.array(z.object({ currency: z.string(), total_balance: z.string() }));
  const { data } = z.object({ is_available: z.boolean(), balance_infos: amounts }).safeParse(json);
  if (!data) return { name: 'balance', status: 'skipped', detail: 'this endpoint does not report one' };
  const detail = data.balance_infos.map(({ total_balance, currency }) => `${total_balance} ${currency}`).join(', ');
  return data.is_available
    ? { name: 'balance', status: 'ok', detail }
    : { name: 'balance', status: 'failed', detail, fix: 'Top up at https://platform.deepseek.com.' };
}

async function versionOf(program: string, env: Environment): Promise<string | undefined> {
  const run = promisify(execFile)(program, ['--version'], { env, timeout: TIMEOUT_MS });
  return /\d+\.\d+\S*/.exec((await run.catch(() => undefined))?.stdout ?? '')?.[0];
}

async function git(env: Environment): Promise<Diagnosis> {
  const version = await gitVersion(env);
  const cure = gitCure(version);
  const detail = version ?? 'not found';
  return cure
    ? { name: 'git', status: 'failed', detail, fix: `Orca needs git ${OLDEST_GIT} or later. ${cure}` }
    : { name: 'git', status: 'ok', detail };
}

async function ripgrep(env: Environment): Promise<Diagnosis> {
  const version = await ripgrepPath().then(
    (path) => versionOf(path, env),
    () => undefined,
  );
  return version
    ? { name: 'ripgrep', status: 'ok', detail: version }
    : {
        name: 'ripgrep',
        status: 'failed',
        detail: 'the bundled copy does not run',
        fix: 'Reinstall Orca without --omit=optional.',
      };
}

async function view({ worktree }: Settings, home: string): Promise<Diagnosis> {
  if (worktree.view === 'off') return { name: 'view', status: 'skipped', detail: 'worktree.view is off' };
  await mkdir(statePath(home), { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(statePath(home), 'doctor-'));
  const problem = await overlayProblem(home, folder).finally(() => removeFolder(folder));
  return problem
    ? { name: 'view', status: 'warning', detail: problem, fix: 'Sessions get copies of ignored files instead.' }
    : { name: 'view', status: 'ok', detail: 'works' };
}
