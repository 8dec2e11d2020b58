// What guidance may make Orca read. Its files need no trust and the model can write them, so they get no more than a tool.
import { type Environment, isInside } from '@orca/base';
import { classifyPath, findBoundary } from '@orca/tools';
import { orcaHome, userHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';
import type { Settings } from '../config/settings.ts';
import { digestOf, trustedDigests } from '../config/trust.ts';
import { deniedFiles } from '../permissions/denied-files.ts';
import { matchesWildcard } from '../permissions/wildcard.ts';
import { userFiles } from '../secrets/files.ts';
import { configuredPaths } from '../site/configured.ts';

export interface Reach {
  /** Whether a deny rule or `sandbox.hidden` covers a file. */
  denies: (path: string) => boolean;
  /** Whether a deny rule names a skill by its folder. */
  deniesSkill(folder: string): boolean;
  /** Whether a tool would be refused this real path, or would have to ask. `top`: the project that holds it. */
  isPrivate(path: string, top?: string): Promise<boolean>;
  /** Whether the project may import this real path, which lies outside it. */
  trusts(path: string): Promise<boolean>;
  /** The text as the journal would hold it. */
  mask(text: string): string;
  /** Learns the project's secrets before the first request, if this text may hold one. */
  searchSecrets(text: string): void;
}

export function importDigest(path: string): string {
  return digestOf(['import', path]);
}

/** With no settings, as when they cannot be read, only Orca's own limits hold. */
export async function reachOf(
  settings: Settings | undefined,
  cwd: string,
  env: Environment,
  source = cwd,
): Promise<Reach> {
  const folders = [...new Set([cwd, source])];
  const hidden = folders.flatMap((folder) => configuredPaths(settings?.sandbox.hidden ?? [], folder, env));
  // Tools still reach a project that lies inside a hidden folder.
  const inProject = hidden.filter((path) => !folders.some((folder) => isInside(path, folder)));
  const denied = settings && (await deniedFiles(settings, folders, env));
  const skillRules = settings?.permissions.rules.filter(
    ({ tool, decision }) => tool === 'use_skill' && decision === 'deny',
  );
  const boundaries = new Map<string, ReturnType<typeof findBoundary>>();
  return {
    denies: (path) => Boolean(denied?.(path)) || inProject.some((folder) => isInside(folder, path)),
    deniesSkill: (folder) =>
      skillRules?.some(({ pattern }) => pattern !== '*' && matchesWildcard(pattern, folder)) ?? false,
    async isPrivate(path, top = source) {
      const options = { cwd: top, scratch: top, orcaHome: orcaHome(env), env, extraHidden: hidden };
      const boundary = boundaries.get(top) ?? findBoundary(options);
      boundaries.set(top, boundary);
      const asks = settings && (await deniedFiles(settings, folders, env, 'ask'));
      const isCredential = userFiles(env, userHome(env)).includes(path);
      return isCredential || Boolean(asks?.(path)) || classifyPath(await boundary, path) === 'hidden';
    },
    trusts: async (path) => (await trustedDigests(orcaHome(env), projectRoot(source, env))).has(importDigest(path)),
    mask: (text) => settings?.keys?.mask(text) ?? text,
    searchSecrets: (text) => settings?.keys?.surveyFor(text),
  };
}
