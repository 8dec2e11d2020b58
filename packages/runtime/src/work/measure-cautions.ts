import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '@orca/base';
import { type Caution, commandsOf } from '@orca/protocol';
import { mayHoldTests } from '@orca/verify/proof';
import { toText } from '@orca/workspace/git';
import { userHome } from '../config/home.ts';
import { loadSettings } from '../config/load.ts';
import { projectRoot } from '../config/project.ts';
import type { Settings } from '../config/settings.ts';
import { findCautions, protectedCaution } from '../guardrails/cautions.ts';
import { mayConfigureTests, scriptOf } from '../guardrails/test-setup.ts';
import type { SessionRef } from '../journal/session-store.ts';
import { guardsPath } from '../permissions/path-patterns.ts';
import { verifierOf } from '../site/verifier.ts';
import type { WorkTrees } from './diff.ts';
import { snapshotsOf } from './session-snapshots.ts';
import { findShortfalls } from './shortfalls.ts';
import type { Recorder } from '../ledger/recorder.ts';

interface Reviewed extends SessionRef, Recorder {
  settings: Settings;
}

/** Journals the cautions, if they have changed. They come from the diff, so it does not matter what made a change. */
export async function reviewWork(session: Reviewed, known?: WorkTrees): Promise<void> {
  const cautions = [...(await findShortfalls(session)), ...(await measure(session, known))];
  if (!isDeepStrictEqual(cautions, session.ledger.cautions)) session.record('work.reviewed', { cautions });
}

/** For a session at rest, whose files an undo, a crash or the user may have changed since its last outcome. */
export async function reviewStoredWork(session: SessionRef & Recorder): Promise<void> {
  const { env, ledger } = session;
  const { worktree, cwd, parent_id } = ledger.header;
  // A broken config must not stop an undo or a merge. The last cautions then stand.
  const loaded = await loadSettings({ cwd: worktree?.source ?? cwd, env, flags: {} }).catch(() => undefined);
  if (loaded && !parent_id) await reviewWork({ ...session, settings: loaded.settings });
}

async function measure(session: Reviewed, known?: WorkTrees): Promise<Caution[]> {
  const { home, id, env, ledger, settings } = session;
  const { worktree, cwd } = ledger.header;
  const source = worktree?.source ?? cwd;
  const workspace = projectRoot(source, env);
  const guarded = (path: string): boolean =>
    settings.protected.some((pattern) => guardsPath(pattern, { path, written: path, workspace, home: userHome(env) }));

  const touched = [...ledger.changes.touched];
  const touchedProtected = touched.filter((path) => guarded(join(source, path)));
  const ownScripts = commandsOf(verifierOf({ ledger, settings })).flatMap((command) => scriptOf(command) ?? []);
  const bearsOnTests = (path: string): boolean =>
    mayHoldTests(path) || mayConfigureTests(path) || ownScripts.includes(path);
  // A worktree's diff is quick, and shows even what no snapshot saw. A folder's takes time for each step.
  if (!worktree && touchedProtected.length === 0 && !touched.some(bearsOnTests)) return [];
  try {
    const { plainPatch } = await import('./diff.ts');
    const { bytes, tree } = await plainPatch(session, known);
    const net =
      worktree || touchedProtected.length === 0
        ? []
        : await snapshotsOf(home, id, cwd, env).netChanges(ledger.changes.steps);
    const isProtected = (path: string): boolean => guarded(join(worktree?.repository ?? source, path));
    const changed = net.map(({ name }) => toText(name));
    const folder = relative(worktree?.repository ?? source, source);
    const scripts = ownScripts.map((script) => join(folder, script));
    return findCautions(bytes.toString(), isProtected, { changed, scripts, tested: ledger.lastTested, tree });
  } catch (error) {
    return [
      ...touchedProtected.map((path) => protectedCaution(relative(workspace, join(source, path)))),
      { kind: 'not_measured', message: `Changes to tests could not be measured. ${messageOf(error)}` },
    ];
  }
}
