import type { Environment } from '@orca/base';
import type { MergeOptions } from '@orca/workspace/merge';
import { loadSettings } from '../config/load.ts';

/** The `advise` of `mergeWork`: names the command that brings the user's own dependencies up to date. */
export function installAdvice(env: Environment): MergeOptions['advise'] {
  return async ({ commit, target, source: cwd }) => {
    const [{ openJudge }, { commandToCatchUp }, { settings }] = await Promise.all([
      import('./judge.ts'),
      import('@orca/verify/installs'),
      loadSettings({ cwd, env, flags: {} }),
    ]);
    const { project } = await openJudge({ cwd, env, settings });
    const command = await commandToCatchUp(project, target, commit);
    return command && `The dependencies have changed. Run \`${command}\` in ${cwd}.`;
  };
}
