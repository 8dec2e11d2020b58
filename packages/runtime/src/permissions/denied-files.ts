import type { Environment } from '@orca/base';
import { userHome } from '../config/home.ts';
import type { Settings } from '../config/settings.ts';

/** Whether a rule of this kind names a file, from any of these workspaces. With no such rule, no matcher is loaded. */
export async function deniedFiles(
  { permissions }: Settings,
  workspaces: string[],
  env: Environment,
  kind: 'deny' | 'ask' = 'deny',
): Promise<((path: string) => boolean) | undefined> {
  // A rule for every path takes a tool away, and says nothing of any file.
  const rules = permissions.rules.filter(({ decision, pattern }) => decision === kind && pattern !== '*');
  if (rules.length === 0) return undefined;
  const { unreadable } = await import('./unreadable.ts');
  const guards = [...new Set(workspaces)].map((workspace) => unreadable(rules, { workspace, home: userHome(env) }));
  return (path) => guards.some((guarded) => guarded(path));
}
