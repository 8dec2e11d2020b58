// Where Claude Code keeps the settings that hold in every project.
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Environment } from '@orca/base';
import { userHome } from './home.ts';

const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

export function userClaudeFile(env: Environment): string {
  return resolve(env.CLAUDE_CONFIG_DIR || join(userHome(env), '.claude'), 'settings.json');
}

/** Those that an administrator has installed. The first may not exist. */
export function managedClaudeFiles(): string[] {
  const folder = join(MANAGED, 'managed-settings.d');
  const parts = existsSync(folder) ? readdirSync(folder).filter((name) => /^[^.].*\.json$/.test(name)) : [];
  return [join(MANAGED, 'managed-settings.json'), ...parts.sort().map((name) => join(folder, name))];
}
