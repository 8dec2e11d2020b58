// The terms on which a worker runs someone's session: what it allows, and what it tells the model.
import { listed } from '@orca/base';
import type { Flags, Mode } from '@orca/protocol';
import type { Launch } from '@orca/runtime';
import type { Project } from '../store/state.ts';
import type { WorkerHome } from './home.ts';

const BY_REACH: readonly Mode[] = ['plan', 'suggest', 'auto-edit', 'full-auto'];

type Remote = NonNullable<Launch['remote']>;

/** The worker's own mode is the most that a session gets. */
export function capped(flags: Flags, { settings }: WorkerHome): Flags {
  const over = flags.mode && BY_REACH.indexOf(flags.mode) > BY_REACH.indexOf(settings.mode);
  return over ? { ...flags, mode: settings.mode } : flags;
}

/** The project's own config is never trusted here. What may travel of it came with the session. */
export function adjustFor(worker: WorkerHome, project: Project, asked: Flags): Remote['adjust'] {
  const { mode } = capped(asked, worker);
  const lowered = mode === asked.mode ? [] : [`Worker ${worker.name} allows at most ${mode} mode, not ${asked.mode}.`];
  return ({ settings, warnings, ...loaded }) => ({
    ...loaded,
    warnings: [...warnings.filter((warning) => !warning.includes('`orca trust`')), ...lowered],
    settings: {
      ...settings,
      checks: [...settings.checks, ...project.checks],
      protected: [...settings.protected, ...project.protected],
      permissions: { rules: [...settings.permissions.rules, ...project.rules] },
      sandbox: { ...settings.sandbox, hidden: [...settings.sandbox.hidden, ...worker.hidden] },
      // The setup has already run in the worker's checkout.
      worktree: { ...settings.worktree, setup: undefined },
    },
  });
}

export function noteFor({ name }: WorkerHome, { left_behind }: Project, moved: boolean): string {
  const ignored = left_behind.length > 0 ? ` (${listed(left_behind, 10)})` : '';
  return (
    `Machine: ${name}, a worker. Only what git tracks came from the user's: not their environment, submodules or ` +
    `ignored files${ignored}. Your own ignored files and background jobs do not reach them.` +
    (moved
      ? ' You have just been moved here. Your other files are as this conversation shows, but the ignored files, ' +
        'jobs and $TMPDIR that you had are gone.'
      : '')
  );
}
