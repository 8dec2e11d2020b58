// A project's `.orca/config.toml`, as far as the user has trusted it.
import { statSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { listed, messageOf } from '@orca/base';
import { checkLayer, type Layer } from './check.ts';
import { readToml } from './file.ts';
import type { PermissionRule, Settings } from './settings.ts';
import { builtinName } from './tool-names.ts';
import { readTrust, type Trust, writeTrust } from './trust.ts';
import * as widening from './widening.ts';

/** These decide where a conversation and a key are sent. */
const USER_ONLY = ['api_key', 'base_url', 'profile', 'profiles', 'extra_body', 'remote'];

export function projectFileOf(root: string): string {
  return join(root, '.orca', 'config.toml');
}

export async function readProjectConfig(root: string, warnings: string[]): Promise<widening.FlatSettings> {
  const file = projectFileOf(root);
  // Taken out after the check, which also accepts them in another letter case.
  const layer = checkLayer(file, (await readToml(file)) ?? {}, warnings);
  const refused = USER_ONLY.filter((key) => key in layer);
  if (refused.length) warnings.push(`${file}: a project file cannot set ${refused.join(' or ')}; ignored.`);
  for (const key of refused) delete layer[key];
  return widening.flatten(layer);
}

/** Trusts the config as it now stands, and the hooks and servers with these digests. */
export async function setTrust(home: string, root: string, trusted: boolean, digests: string[] = []): Promise<void> {
  const config = trusted ? widening.bearingOnAccess(await readProjectConfig(root, [])) : undefined;
  await writeTrust(home, root, config && { digests, config });
}

/** The config as it was trusted. Earlier releases kept only the time, which vouches for a file that is no newer. */
export async function trustedConfig(home: string, root: string, trust: Trust): Promise<widening.FlatSettings> {
  if (trust.config) return widening.flatten(checkLayer('Stored trust', widening.unflatten(trust.config), []));
  if ((statSync(projectFileOf(root), { throwIfNoEntry: false })?.mtimeMs ?? 0) > trust.givenMs) return {};
  const config = widening.bearingOnAccess(await readProjectConfig(root, []));
  // In a home that cannot be written, the time goes on deciding.
  await writeTrust(home, root, { digests: trust.digests, config }).catch(() => undefined);
  return config;
}

interface ProjectLayer {
  layer: Layer;
  trusted: boolean;
  widenings: widening.Widening[];
}

export async function projectLayer(
  { home, root, cwd }: { home: string; root: string; cwd: string },
  user: Settings,
  warnings: string[],
): Promise<ProjectLayer> {
  const [file, trust] = [projectFileOf(root), await readTrust(home, root)];
  const asLayer = (flat: widening.FlatSettings): Layer => widening.unflatten(alsoFromRoot(flat, relative(cwd, root)));
  if (!trust) {
    if (!statSync(file, { throwIfNoEntry: false })) return { layer: {}, trusted: false, widenings: [] };
    const flat = await readProjectConfig(root, []).catch((error: unknown) => void warnings.push(messageOf(error)));
    const restrictions = widening.restrictionsIn(flat ?? {});
    const but = Object.values(restrictions).flat().length > 0 ? ' Its restrictions hold already.' : '';
    warnings.push(`${file} is ignored until you run \`orca trust\` in ${root}.${but}`);
    return { layer: asLayer(restrictions), trusted: false, widenings: [] };
  }
  const current = await readProjectConfig(root, warnings);
  const { settings, widenings } = widening.holdBack(current, await trustedConfig(home, root, trust), user);
  if (widenings.length > 0) {
    const keys = listed([...new Set(widenings.map(({ key }) => key))]);
    warnings.push(
      `${file} now allows more than you trusted. Ignored until you run \`orca trust\` in ${root}: ${keys}.`,
    );
  }
  return { layer: asLayer(settings), trusted: true, widenings };
}

/** Paths start at the workspace. In a session that starts in a subfolder, the project's `./secrets` is `../secrets` too. */
function alsoFromRoot(flat: widening.FlatSettings, toRoot: string): widening.FlatSettings {
  if (!toRoot) return flat;
  const rules = (flat['permissions.rules'] ?? []) as PermissionRule[];
  const hidden = (flat['sandbox.hidden'] ?? []) as string[];
  const moved = rules
    .filter(({ tool, decision }) => decision !== 'allow' && !tool.startsWith('mcp__') && builtinName(tool) !== 'bash')
    .filter(({ pattern }) => /^[^/~*].*\/./.test(pattern) || pattern.startsWith('./'))
    .map((rule) => ({ ...rule, pattern: posix.join(toRoot, rule.pattern) }));
  return {
    ...flat,
    'permissions.rules': [...rules, ...moved],
    'sandbox.hidden': [...hidden, ...hidden.filter((path) => !/^[/~]/.test(path)).map((path) => join(toRoot, path))],
  };
}
