// The projects whose verifier the user has let run where no sandbox works. The answer is about this machine, so it is
// kept in Orca's home and not in the project's config, and it has no effect once a sandbox works.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Environment } from '@orca/base';
import { sha256, writePrivate } from '@orca/base/files';
import { orcaHome, statePath } from './home.ts';
import { projectRoot } from './project.ts';

function markerOf(cwd: string, env: Environment): string {
  return statePath(orcaHome(env), 'unsandboxed', sha256(projectRoot(cwd, env)));
}

export function agreedToNoSandbox(cwd: string, env: Environment): boolean {
  return existsSync(markerOf(cwd, env));
}

export function agreeToNoSandbox(cwd: string, env: Environment, agrees: boolean): Promise<void> {
  const marker = markerOf(cwd, env);
  return agrees ? writePrivate(marker, `${cwd}\n`, { manyWriters: true }) : rm(marker, { force: true });
}
