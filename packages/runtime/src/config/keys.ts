// Which key a session sends, and which keys it must hide.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { entriesIn, writePrivate } from '@orca/base/files';
import type { Endpoint } from '@orca/provider';
import { Secrets } from '../secrets/secrets.ts';
import { readUserFile } from './file.ts';
import { orcaHome, statePath, userHome } from './home.ts';
import { keyProfile } from './profile.ts';
import type { Settings } from './settings.ts';

export const MAX_KEY_CHARS = 8192;

/** `orca login` keeps one file for each host, so a key goes only to the host that accepted it. */
export function storedKeyPath(env: Environment, baseUrl: string): string {
  return statePath(orcaHome(env), 'keys', encodeURIComponent(new URL(baseUrl).origin));
}

export async function storeKey(env: Environment, baseUrl: string, key: string | undefined): Promise<void> {
  const path = storedKeyPath(env, baseUrl);
  if (key === undefined) return rm(path, { force: true });
  await writePrivate(path, `${key}\n`, { flush: true, manyWriters: true });
}

export function storedKeyFiles(env: Environment): string[] {
  const folder = statePath(orcaHome(env), 'keys');
  return entriesIn(folder).flatMap((entry) => (entry.isDirectory() ? [] : join(folder, entry.name)));
}

/** Sets `api_key` to the one that goes with the chosen endpoint, and `keys` to the secrets of the project at `root`. */
export function withKeys(settings: Settings, env: Environment, root: string, fromFile: string | undefined): Settings {
  const stored = new Map(storedKeyFiles(env).map((path) => [path, readUserFile(path, 2 * MAX_KEY_CHARS)?.trim()]));
  const variable = (name?: string): string | undefined => (name && env[name]?.trim()) || undefined;
  const profile = keyProfile(settings);
  const configured = profile ? (variable(profile.api_key_env) ?? profile.api_key) : settings.api_key;
  const keys = [
    settings.api_key,
    fromFile,
    variable('DEEPSEEK_API_KEY'),
    ...Object.values(settings.profiles).flatMap(({ api_key, api_key_env }) => [api_key, variable(api_key_env)]),
    ...stored.values(),
  ];
  return {
    ...settings,
    api_key: configured ?? (stored.get(storedKeyPath(env, settings.base_url)) || undefined),
    keys: new Secrets({
      apiKeys: [...new Set(keys.filter((key) => key !== undefined))],
      env,
      home: userHome(env),
      root,
      variables: settings.mcp_servers.flatMap(({ env: own, headers, url = '', oauth }) =>
        Object.entries({ ...own, ...headers, url, client_secret: oauth?.client_secret ?? '' }),
      ),
    }),
  };
}

/** The key to send. Empty for a profile that has none. */
export function requireKey(settings: Settings, env: Environment): string {
  if (settings.api_key) return settings.api_key;
  const profile = keyProfile(settings);
  if (profile && !profile.api_key_env) return '';
  if (profile) {
    throw new OrcaError(
      `No API key is set for the profile ${settings.profile}. Export ${profile.api_key_env}, or run \`orca login --profile ${settings.profile}\`.`,
    );
  }
  throw new OrcaError(
    'No API key is set. Create one at https://platform.deepseek.com/api_keys, then run `orca login`, or\n' +
      '  export DEEPSEEK_API_KEY=sk-...\n' +
      `or put api_key = "sk-..." in ${join(orcaHome(env), 'config.toml')}.\n` +
      'A server that needs no key takes a profile there. `orca demo` runs without one.',
  );
}

export function endpointOf(settings: Settings, env: Environment): Endpoint {
  const profile = keyProfile(settings);
  const keyName = profile && (profile.api_key_env ?? `api_key in [profiles.${settings.profile}]`);
  return { baseUrl: settings.base_url, apiKey: requireKey(settings, env), keyName, env };
}
