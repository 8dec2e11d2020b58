import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { stampAt } from '@orca/base/files';
import { checkLayer, type Layer, ONCE } from './check.ts';
import { managedClaudeFiles, userClaudeFile } from './claude-files.ts';
import { readToml } from './file.ts';
import { orcaHome } from './home.ts';
import { withKeys } from './keys.ts';
import { keyProfile, profileLayer } from './profile.ts';
import { downFromRoot, projectRoot } from './project.ts';
import { projectFileOf, projectLayer } from './project-config.ts';
import { type Flags } from '@orca/protocol';
import { type Settings, settingsSchema } from './settings.ts';
import { trustMarker } from './trust.ts';

export { requireKey } from './keys.ts';

/** Lists to which each file adds, so that a project cannot drop a rule or a hidden path of the user's. */
const ADDED_UP = new Set(['rules', 'mcp_servers', 'network', 'hidden', 'writable', 'protected', 'checks', 'copy']);

const CLAUDE_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];

export interface SettingsSource {
  cwd: string;
  env: Environment;
  flags: Flags;
  /** The flags of this session's earlier turns. */
  remembered?: Flags;
  /** The endpoint that this session's history was made with. */
  endpoint?: string;
}

export interface LoadedSettings {
  settings: Settings;
  warnings: string[];
  /** The files that count, whether or not they exist yet. */
  files: string[];
  /** Whether one of them has changed since it was read. */
  outdated(): boolean;
  /** Why the mode may not become full-auto. */
  noFullAuto?: string;
  /** The project's config allows more than it did when it was trusted, and that part is ignored. */
  awaitsTrust?: boolean;
}

export async function loadSettings({ cwd, env, flags, remembered, endpoint }: SettingsSource): Promise<LoadedSettings> {
  const home = orcaHome(env);
  const root = projectRoot(cwd, env);
  const userFile = join(home, 'config.toml');
  const projectFile = projectFileOf(root);
  const warnings: string[] = [];
  const files = [userFile];
  const [ownClaudeFile, managed] = [userClaudeFile(env), managedClaudeFiles()];
  const claudeFiles = [...managed, ...projectClaudeFiles(cwd, root)];
  const watched = [userFile, projectFile, trustMarker(home, root), ownClaudeFile, ...claudeFiles];
  const stamps = new Map(watched.map((file) => [file, stampAt(file)]));
  const outdated = (): boolean => watched.some((file) => stampAt(file) !== stamps.get(file));
  const layers = [checkLayer(userFile, (await readToml(userFile)) ?? {}, warnings)];
  const user = settingsSchema.parse(layers[0], ONCE);

  const present = [...new Set([ownClaudeFile, ...claudeFiles])].filter((file) => stamps.get(file));
  const claude =
    present.length > 0
      ? (await import('./claude-settings.ts')).readClaudeSettings(present, ownClaudeFile, cwd, managed)
      : undefined;
  if (claude?.hidden.length) layers.push({ sandbox: { hidden: claude.hidden } });
  if (existsSync(join(root, '.mcp.json'))) {
    const { trustedServers } = await import('./mcp-json.ts');
    layers.push({ mcp_servers: await trustedServers(home, root, env, claude?.disabledServers ?? [], warnings) });
  }
  const project = projectFile === userFile ? undefined : await projectLayer({ home, root, cwd }, user, warnings);
  layers.push(project?.layer ?? {});
  if (project?.trusted) files.push(projectFile);

  const { profiles, api_key, profile: usual } = user;
  // A session keeps its profile, or its lack of one, whatever the default has since become.
  const profile = flags.profile ?? (remembered ? remembered.profile : env.ORCA_PROFILE?.trim() || usual);
  const { base_url, model } = profile && !flags.profile ? (remembered ?? {}) : {};
  layers.push(
    fromFlags({ ...remembered, ...(flags.profile && { base_url: undefined, model: undefined }) }),
    checkLayer('The environment', fromEnvironment(env), warnings),
    profileLayer(profile, profiles, userFile),
    { base_url, model },
    checkLayer('The command line', fromFlags(flags), warnings),
  );
  const merged = {
    ...settingsSchema.parse(layers.reduce(merge), ONCE),
    profile,
    hiddenVariables: claude?.hiddenVariables,
  };
  merged.permissions = { rules: [...merged.permissions.rules, ...(claude?.rules ?? [])] };
  merged.mcp_servers = keepChoiceOfTools(merged.mcp_servers, user.mcp_servers);
  const noFullAuto =
    claude?.noFullAuto && `${claude.noFullAuto} sets disableBypassPermissionsMode, which forbids full-auto.`;
  if (noFullAuto && merged.mode === 'full-auto') throw new OrcaError(`${noFullAuto} Choose another with --mode.`);
  const moved = flags.base_url ?? flags.profile;
  const settings = withKeys(keepEndpoint(merged, moved ? undefined : endpoint, warnings), env, root, api_key);
  return { settings, warnings, files, outdated, noFullAuto, awaitsTrust: Boolean(project?.widenings.length) };
}

/** Those of each folder from the top of the repository down to `cwd`. */
function projectClaudeFiles(cwd: string, root: string): string[] {
  const folders = new Set([root, ...downFromRoot(cwd)]);
  return [...folders].flatMap((folder) => CLAUDE_SETTINGS.map((name) => join(folder, name)));
}

/** A project's server replaces the user's of the same name, but not their limit on its tools. */
function keepChoiceOfTools(servers: Settings['mcp_servers'], own: Settings['mcp_servers']): Settings['mcp_servers'] {
  return servers.map((server) => {
    const { tools } = own.findLast(({ name }) => name === server.name) ?? {};
    return tools && server.tools?.length !== 0 ? { ...server, tools } : server;
  });
}

/** A history goes to no other host than the one that it was made with, unless a flag says so. */
function keepEndpoint(settings: Settings, endpoint: string | undefined, warnings: string[]): Settings {
  const { base_url, profile } = settings;
  if (!endpoint || endpoint === base_url) return settings;
  // The profile's key now belongs to another host, so it cannot go to the old one either.
  if (keyProfile(settings)?.base_url) {
    throw new OrcaError(
      `This session was made with ${endpoint}, and the profile ${profile} now names ${base_url}. To move it, pass --profile ${profile}.`,
    );
  }
  warnings.push(`This session stays with ${endpoint}. To move it, pass --base-url ${base_url}.`);
  return { ...settings, base_url: endpoint };
}

function fromEnvironment(env: Environment): Layer {
  const first = (...names: string[]): string | undefined => names.map((name) => env[name]?.trim()).find(Boolean);
  return {
    api_key: first('ORCA_API_KEY', 'DEEPSEEK_API_KEY'),
    base_url: first('ORCA_BASE_URL', 'DEEPSEEK_BASE_URL'),
    model: first('ORCA_MODEL'),
    mode: first('ORCA_MODE'),
  };
}

function fromFlags(flags: Flags): Layer {
  const { model, effort, base_url, mode } = flags;
  const budget = Object.fromEntries(Object.entries(flags).filter(([name]) => name.startsWith('max_')));
  return { model, reasoning_effort: effort, base_url, mode, budget };
}

function merge(lower: Layer, upper: Layer): Layer {
  const merged = { ...lower };
  for (const [key, value] of Object.entries(upper)) {
    const below = merged[key];
    if (value === undefined) continue;
    if (typeof value !== 'object' || below === undefined) merged[key] = value;
    else if (!Array.isArray(value)) merged[key] = merge(below as Layer, value as Layer);
    else merged[key] = ADDED_UP.has(key) && Array.isArray(below) ? [...below, ...value] : value;
  }
  return merged;
}
