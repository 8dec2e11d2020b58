import type { Environment } from '@orca/base';
import { isInstalled } from '@orca/workspace/view';
import { join } from 'node:path';
import type { Project } from '../project.ts';
import type { Layer } from '../room/room.ts';

/**
 * Where a room's dependencies may come from. `tree`: only an install. `user`: the user's own, if the commit declares
 * the same ones as their checkout. `any`: an install that is already there, and otherwise as `user`.
 */
export type DependencySource = 'tree' | 'user' | 'any';

export type Dependencies =
  | { kind: 'none' }
  | {
      kind: 'borrowed' | 'installed';
      /** Stands for what the commit declares. */
      key: string;
      layer: Layer;
      variables?: Environment;
      /** Runs in each room before the verifier. */
      prepare?: string;
    }
  | { kind: 'failed'; command: string; output: string; outside: boolean };

export async function supplyDependencies(
  project: Project,
  _commit: string,
  _source: DependencySource,
  _signal?: AbortSignal,
): Promise<Dependencies> {
  const { folder } = project.repository;
  const paths = (await project.usersFiles()).map(({ path }) => path).filter((path) => isInstalled(join(folder, path)));
  return paths.length > 0 ? { kind: 'borrowed', key: '', layer: { folder, paths, builtAt: folder } } : { kind: 'none' };
}
