// Puts a new session on the remote: its project, its first message, and all that a worker needs to know of it.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { START } from '@orca/actors';
import { type Environment, OrcaError } from '@orca/base';
import type { RemoteTask } from '@orca/fleet/remote';
import { type Flags, type Summary, toMessage, USER } from '@orca/protocol';
import type { Started } from '@orca/protocol/rpc';
import { checkPrompt, journalPath, newSessionId, type Settings, sessionFolder } from '@orca/runtime';
import { redact, titleOf } from '@orca/runtime/worker';
import { createWorktree, discardWorktree, packWork } from '@orca/workspace/repository';
import type { Server } from '../server/server.ts';
import type { GitStore } from '../store/git-store.ts';
import { runGit } from '../store/remote.ts';
import type { Project } from '../store/state.ts';
import { type Mirrors, summaryOf } from './mirrors.ts';

const MAX_LEFT_BEHIND = 50;

interface SpawnContext {
  env: Environment;
  cwd: string;
  settings: Settings;
  flags: Flags;
  goal?: boolean;
  batch?: string;
  project: Omit<Project, 'base' | 'subfolder'>;
  mirrors: Mirrors;
  store: GitStore;
  server: Server;
}

export async function describeProject(
  cwd: string,
  env: Environment,
  settings: Settings,
): Promise<SpawnContext['project']> {
  const git = (...args: string[]): Promise<string> => runGit(args, { cwd, env });
  const roots = await git('rev-list', '--max-parents=0', 'HEAD', '--').catch(() => {
    throw new OrcaError(`A remote session travels by git, and ${cwd} is not in a repository with a commit.`);
  });
  if ((await git('rev-parse', '--is-shallow-repository')).trim() === 'true')
    throw new OrcaError('Git cannot push from a shallow clone. Run `git fetch --unshallow` first.');
  const ignored = await git('ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory');
  return {
    id: roots.trim().split('\n').at(-1) as string,
    left_behind: ignored.split('\0').filter(Boolean).slice(0, MAX_LEFT_BEHIND),
    setup: settings.worktree.setup,
    checks: settings.checks,
    protected: settings.protected,
    rules: settings.permissions.rules.flatMap(({ decision, ...rule }) =>
      decision === 'allow' ? [] : { ...rule, decision },
    ),
  };
}

/** A spawn that fails leaves nothing behind, here or on the remote. */
export async function spawn(context: SpawnContext, task: RemoteTask): Promise<Started> {
  const { env, settings, flags, goal, batch, mirrors, store, server } = context;
  const { id = newSessionId(), prompt, title = prompt, briefing, base } = task;
  const { home } = mirrors;

  checkPrompt(prompt);
  if (existsSync(sessionFolder(home, id))) throw new OrcaError(`Session ${id} already exists.`);
  const { worktree, cwd, warnings } = await createWorktree({ home, id, cwd: context.cwd, env, base });
  if (!worktree) throw new OrcaError(`A remote session travels by git, and ${cwd} is not in a repository.`);
  const lease = store.draft(id);
  let pushed = false;
  try {
    const work = await packWork(worktree, env);
    const subfolder = relative(worktree.repository, worktree.source);
    const project = redact({ ...context.project, base: worktree.base, subfolder }, settings.keys);
    const post = toMessage(
      redact({ type: 'send' as const, text: prompt, briefing, goal, flags }, settings.keys),
      USER,
      task.messageId,
    );
    const summary = { ...blankSummary(id, titleOf(redact(title, settings.keys)), settings), batch };
    await lease.release(summary, { state: { project }, work, post });
    pushed = true;

    const place = { cwd, worktree };
    const queued = summaryOf({ state: lease.state, inbox: [{ ref: '', message: post }] }, { place, summary });
    await mkdir(sessionFolder(home, id), { recursive: true, mode: 0o700 });
    await writeFile(journalPath(home, id), '', { mode: 0o600 });
    await mirrors.write(id, {
      git: store.remote.url,
      place,
      summary: queued,
      cursor: START,
      bytes: 0,
      work: work.commit,
    });
    await server.wake(id);
    return { id, branch: worktree.branch, warnings: warnings.map((each) => each.replace(' or use --no-worktree', '')) };
  } catch (error) {
    if (pushed)
      await store
        .look(id)
        .then((fetched) => lease.destroy(fetched?.inbox))
        .catch(() => undefined);
    await rm(sessionFolder(home, id), { recursive: true, force: true });
    await discardWorktree(worktree, env);
    throw error;
  }
}

function blankSummary(id: string, title: string, { model, mode }: Settings): Summary {
  const now = Date.now();
  return {
    id,
    title,
    state: 'idle',
    status: null,
    cwd: '',
    branch: null,
    parent_id: null,
    diff: { files: 0, added: 0, removed: 0 },
    merged: false,
    steps: 0,
    cost_usd: 0,
    model,
    mode,
    plan: { done: 0, total: 0, stale: false },
    verifier: null,
    activity: '',
    approval: null,
    hold: null,
    created_ms: now,
    prompted_ms: now,
    updated_ms: now,
  };
}
