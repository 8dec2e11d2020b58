// What a session's journal and snapshots say of work that git may not see.
import type { SessionRef, SessionStore } from '../journal/session-store.ts';
import { mkdir } from 'node:fs/promises';
import { basename, isAbsolute, join, relative } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { toText } from '@orca/workspace/git';
import { type Evidence, notInGit } from '@orca/workspace/merge';
import { draftsOf, exists, findHome, readWork, type Worktree } from '@orca/workspace/repository';
import { TICK_MS } from '@orca/workspace/snapshots';
import { upperLayers } from '@orca/workspace/view';
import { sessionFolder } from '../journal/paths.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { snapshotsOf } from './session-snapshots.ts';

/** A file that a command names like this is work wherever it is, even among built files. */
const REDIRECTION = /(?:>|\btee\s+(?:-a\s+)?)\s*(?:\\?["'])?([\w./@+-]+)/g;

export function evidenceOf({ home, store, ledger, env }: SessionRef, worktree: Worktree): Evidence {
  const calls = ledger.transcript.messages.flatMap((message) => ('tool_calls' in message && message.tool_calls) || []);
  const redirected = calls
    .filter((call) => call.function.name === 'bash')
    .flatMap((call) => [...call.function.arguments.matchAll(REDIRECTION)])
    .map(([, path = '']) => (isAbsolute(path) ? relative(worktree.source, path) : path));
  return {
    written: [...ledger.changes.touched, ...redirected],
    spans: () => callSpans(store, basename(worktree.path)),
    layers: () => upperLayers(join(sessionFolder(home, basename(worktree.path)), 'view'), worktree),
    lastSeen: () => lastSeen(home, ledger, worktree, env),
  };
}

/** From a call until the verifier or the outcome, which takes in the background jobs that run between calls. */
async function callSpans(store: SessionStore, id: string): ReturnType<Evidence['spans']> {
  const spans: Awaited<ReturnType<Evidence['spans']>> = [];
  await store.read(id, ({ type, timestamp_ms }) => {
    const open = spans.at(-1)?.to === Infinity ? spans.at(-1) : undefined;
    if (!open && type === 'tool.call.started') spans.push({ from: timestamp_ms - TICK_MS, to: Infinity });
    if (open && (type === 'verification.started' || type === 'session.completed')) open.to = timestamp_ms + 1;
  });
  return spans;
}

async function lastSeen(
  home: string,
  { changes: { touched, steps, merged } }: Ledger,
  worktree: Worktree,
  env: Environment,
): ReturnType<Evidence['lastSeen']> {
  if (touched.size === 0) return new Map();
  if (steps.length === 0) return merged ? new Map() : undefined;
  // The store opens only on a folder of the same depth and name. Nothing in it is read.
  const standIn = join(draftsOf(worktree), 'empty', relative(worktree.repository, worktree.source));
  await mkdir(standIn, { recursive: true });
  const changes = await snapshotsOf(home, basename(worktree.path), standIn, env)
    .netChanges(steps)
    .catch((error: unknown) => (error instanceof OrcaError ? undefined : Promise.reject(error)));
  const stored = changes?.flatMap(({ name, to }) =>
    touched.has(toText(name)) && to !== 'skipped' ? [[toText(name), to?.blob] as const] : [],
  );
  return stored && new Map(stored);
}

/** The step whose snapshot a fork must start from, if the worktree was deleted with work in it. */
export async function stepToRecover(session: SessionRef, cwd?: string): Promise<number | undefined> {
  const { ledger, env } = session;
  const { worktree } = ledger.header;
  if (!worktree || ledger.changes.pruned) return undefined;
  const repository = await findHome(worktree, env, cwd);
  if (await exists(worktree.path)) return undefined;
  const work = await readWork(worktree, repository);
  const names = await notInGit(worktree, repository, work, evidenceOf(session, worktree));
  return names?.length ? ledger.steps : undefined;
}
