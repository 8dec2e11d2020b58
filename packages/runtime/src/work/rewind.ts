import { listed, OrcaError } from '@orca/base';
import type { Payload } from '@orca/protocol';
import { readLedger } from '../journal/history.ts';
import type { SessionStore } from '../journal/session-store.ts';
import { type Recorder, tell } from '../ledger/recorder.ts';

export type RewindScope = 'both' | 'conversation' | 'files';

export interface Rewound {
  /** The session to go on in. */
  id: string;
  /** The turn's. Null for a resume. */
  prompt: string | null;
  undone?: Payload<'workspace.undone'>;
  warnings: string[];
}

interface TurnStart {
  prompt: string | null;
  /** How many steps with snapshots came before it. */
  from: number;
  /** The files that the session has changed since. */
  changed: string[];
}

export async function findTurn(store: SessionStore, id: string, turn: number): Promise<TurnStart> {
  let start: Omit<TurnStart, 'changed'> | undefined;
  const changed = new Set<string>();
  const { turns, header } = await readLedger(store, id, ({ type, payload }, { changes }) => {
    if (type === 'turn.started' && payload.turn === turn)
      start = { prompt: payload.prompt, from: changes.steps.length };
    if (start && (type === 'workspace.changed' || type === 'backup.changed'))
      for (const file of payload.files) changed.add(file);
    if (start && type === 'workspace.undone') for (const file of payload.restored) changed.add(file);
  });
  if (header.parent_id) throw new OrcaError(`Session ${id} is a child. Rewind ${header.parent_id} instead.`);
  if (!start) throw new OrcaError(turns ? `This session has turns 1 to ${turns}.` : 'This session has no turn yet.');
  return { ...start, changed: [...changed] };
}

/** The model has forgotten these changes, which are still there. */
export function noteKeptFiles(recorder: Recorder, files: string[]): void {
  tell(recorder, 'rewound', `The user rewound the conversation, and kept later changes to: ${listed(files, 50)}.`);
}
