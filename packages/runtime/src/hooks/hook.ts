// What every session needs to know of hooks. The rest of this folder is loaded only when there is a hook file.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '@orca/base';
import { managedClaudeFiles, userClaudeFile } from '../config/claude-files.ts';
import { orcaHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';

export const HOOK_EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'Stop',
  'SessionEnd',
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export const PROJECT_HOOK_FILES = ['.claude/settings.json', '.claude/settings.local.json', '.orca/hooks.json'];

/** A file of the project that a hook runs, as it was in the user's checkout when the session opened. */
export interface Script {
  /** From the project's root. */
  path: string;
  bytes: Buffer;
  mode: number;
}

export interface Hook {
  event: HookEvent;
  /** As written. */
  matcher: string;
  pattern: RegExp;
  command: string;
  timeoutSeconds: number;
  /** The file that defines it. */
  file: string;
  /** The root of the project, in the user's checkout. */
  root: string;
  scripts: Script[];
  /** Its `if`, as written. It runs only for a call that this rule matches. */
  condition?: string;
  /** It was written for Claude Code in every project, so its `allow` does not count here. */
  borrowed?: boolean;
  /** Why this hook on a tool cannot run. The user is then asked about each call that it would have checked. */
  unusable?: string;
}

export interface LoadedHooks {
  hooks: Hook[];
  /** Hooks that are broken or not trusted. */
  warnings: string[];
  /** What those files hold that Orca has no use for. */
  unsupported: string[];
}

export function userHookFile(home: string): string {
  return join(home, 'hooks.json');
}

/** Claude Code's files for every project. Only the hooks in them that can refuse or redact are run. */
export function borrowedHookFiles(env: Environment): string[] {
  return [...managedClaudeFiles(), userClaudeFile(env)];
}

/** The hooks that may run. `source` is the working folder in the user's checkout, never in a session's copy. */
export async function loadHooks(source: string, env: Environment): Promise<LoadedHooks> {
  const [home, root] = [orcaHome(env), projectRoot(source, env)];
  const files = [userHookFile(home), ...borrowedHookFiles(env), ...PROJECT_HOOK_FILES.map((name) => join(root, name))];
  if (!files.some((file) => existsSync(file))) return { hooks: [], warnings: [], unsupported: [] };
  return (await import('./definitions.ts')).trustedHooks(home, root, env);
}
