// What git cannot tell later about a worktree. It is kept out of the model's reach.
import { basename, resolve } from 'node:path';
import { readJson, writePrivate } from '@orca/base/files';
import * as z from 'zod';
import { number, object, string } from 'zod';
import type { Worktree } from './worktree.ts';

/** A merge that is being put into the session's files. */
export const handBackSchema = object({
  commit: string(),
  ours: string(),
  theirs: string(),
  tree: string(),
  stages: z.array(string()),
  into: string(),
});

const notesSchema = object({
  /** The repository's git folder, which outlasts a linked worktree that the session was spawned from. */
  common: string().optional(),
  /** The user's checkout, once it is no longer where the session's header says. */
  movedTo: string().optional(),
  /** What `orca pr` last left on the remote's branch, and whether anyone has ever pushed there by force. */
  pushed: object({ commit: string(), rewritten: z.boolean().optional() }).optional(),
  /** Only version 0.1 wrote this. See hand-back.ts. */
  handBack: handBackSchema.optional(),
  /** Commits in the session's history that hold nothing new for the user, oldest first. */
  landmarks: z.array(
    object({
      commit: string(),
      /** Set for merged work: the user's commit that took it, and how many prompts the session had had. */
      merged: object({ as: string(), prompts: number() }).optional(),
    }),
  ),
});
type Notes = z.output<typeof notesSchema>;
export type Landmark = Notes['landmarks'][number];

export function notesPath({ path }: Pick<Worktree, 'path'>): string {
  return resolve(path, '../../notes', `${basename(path)}.json`);
}

/** Without notes, more counts as unmerged, and never less. */
export async function readNotes(worktree: Pick<Worktree, 'path'>): Promise<Notes> {
  return (await readJson(notesPath(worktree), notesSchema)) ?? { landmarks: [] };
}

export async function writeNotes(worktree: Pick<Worktree, 'path'>, notes: Notes): Promise<void> {
  await writePrivate(notesPath(worktree), JSON.stringify(notes));
}

export async function addLandmark(worktree: Worktree, landmark: Landmark): Promise<void> {
  const notes = await readNotes(worktree);
  await writeNotes(worktree, { ...notes, landmarks: [...notes.landmarks, landmark] });
}
