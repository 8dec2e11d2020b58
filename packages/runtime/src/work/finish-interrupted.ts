// Finishes or takes back the work whose intent a dead process left. Most commands find nothing to do.
import { existsSync } from 'node:fs';
import { type Environment, messageOf } from '@orca/base';
import { finishIntent, type IntentKind, listIntents } from '@orca/workspace/intents';
import { sessionFolder } from '../journal/paths.ts';
import type { SessionStore } from '../journal/session-store.ts';
import { migrateIntents } from './migrate-intents.ts';
import { hasPendingStep } from './pending-step.ts';
import { reopenJournal } from './reopen.ts';
import { discardSpawn, hasStarted } from './unfinished-spawn.ts';

export interface Recovered {
  /** For the user. */
  notes: string[];
  /** Sessions whose removal is now complete. */
  removed: string[];
}

type Finisher = (id: string, details: string) => Promise<boolean | void>;

export async function finishInterrupted(store: SessionStore, env: Environment, only?: IntentKind): Promise<Recovered> {
  const { home } = store;
  const { notes, removed }: Recovered = { notes: [], removed: [] };
  const clearAway = async (name: string): Promise<void> => (await import('./remove.ts')).clearAway(home, name, env);
  // A hand-back is finished by `findHome`, since whoever opens the session must wait for it.
  const finishers: Partial<Record<IntentKind, Finisher>> = {
    async spawn(id, source) {
      if (!(await hasStarted(store, id))) await discardSpawn(home, id, source, env);
    },
    async fork(id) {
      if (!existsSync(sessionFolder(home, id))) await clearAway(`${id}.draft`);
    },
    async removal(id) {
      if (!existsSync(sessionFolder(home, `${id}.removing`))) return;
      await clearAway(`${id}.removing`);
      removed.push(id);
    },
    async undo(id) {
      if (await store.isHeld(id)) return false;
      if (hasPendingStep(home, id)) await (await reopenJournal(store, id, env, home)).journal.close();
      return true;
    },
    merge: async (id) => (await import('@orca/workspace/merge')).takeBackLanding(home, id, env, notes),
  };
  await migrateIntents(home).catch((error: unknown) => notes.push(messageOf(error)));
  for (const intent of await listIntents(home)) {
    const { id, kind } = intent;
    const finish = finishers[kind];
    if (!finish || (only && kind !== only)) continue;
    await finishIntent(intent, (details) => finish(id, details)).catch((error: unknown) =>
      notes.push(`The ${kind} of ${id} was cut short, and cannot be cleared up yet. ${messageOf(error)}`),
    );
  }
  return { notes, removed };
}
