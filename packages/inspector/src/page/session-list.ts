// Which rows of the list of sessions are shown.
import type { SessionRow } from '../server/protocol.ts';
import { hasWords } from './format.ts';

/** A folded batch or team still shows this many of its sessions that are at work or need the user. */
const SHOWN_WHEN_FOLDED = 3;

export interface ListedRow {
  session: SessionRow;
  /** The top row of its tree. */
  root: SessionRow;
  /** How many rows are under that. */
  size: number;
  folded: boolean;
  /** Something in its tree is at work. */
  live: boolean;
}

interface Choices {
  filter: string;
  /** What the user has folded or unfolded, by id. Batches and teams start folded. */
  folds: ReadonlyMap<string, boolean>;
  chosen?: string;
}

export function listRows(sessions: SessionRow[], { filter, folds, chosen }: Choices): ListedRow[] {
  const hasFilter = filter.trim() !== '';
  const found = hasWords(filter);
  const matches = ({ id, kind, title, name = '', status }: SessionRow): boolean =>
    found(`${id} ${kind === 'session' ? '' : kind} ${title} ${name} ${status}`);
  return treesOf(sessions).flatMap(({ root, under }) => {
    const folded = folds.get(root.id) ?? (root.kind === 'batch' || root.kind === 'team');
    const matching = hasFilter ? under.filter(matches) : [];
    if (hasFilter && matching.length === 0 && !matches(root)) return [];

    const active = under.filter(({ busy, needs_user }) => busy || needs_user).slice(0, SHOWN_WHEN_FOLDED);
    const unfiltered = under.filter((each) => !folded || each.id === chosen || active.includes(each));
    const shown = matching.length > 0 && !folds.get(root.id) ? matching : unfiltered;
    const live = root.busy || under.some(({ busy }) => busy);
    const tree = { root, size: under.length, folded: folded && shown !== matching, live };
    return [root, ...shown].map((session) => ({ session, ...tree }));
  });
}

function treesOf(sessions: SessionRow[]): { root: SessionRow; under: SessionRow[] }[] {
  const trees: ReturnType<typeof treesOf> = [];
  for (const session of sessions) {
    if (session.depth === 0) trees.push({ root: session, under: [] });
    else trees.at(-1)?.under.push(session);
  }
  return trees;
}

/** A batch or a lead that waits only because one of its sessions does is not counted again. */
export function countWaiting(sessions: SessionRow[]): number {
  const waiting = sessions.filter(({ needs_user }) => needs_user);
  const parents = new Set(waiting.map(({ parent }) => parent));
  return waiting.filter(({ id }) => !parents.has(id)).length;
}
