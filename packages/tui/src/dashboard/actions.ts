// The actions on a dashboard row. One list drives both the key bindings and the hints.
import { messageOf } from '@orca/base';
import { type BatchSummary, isBusy, type Summary } from '@orca/protocol';
import type { App } from '../app/app.ts';
import { offerBatchMerge, offerMerge } from '../review/merge.ts';
import type { Row } from './rows.ts';

interface Action {
  key: string;
  /** Its label in the hints. False hides the hint, though the key still works. */
  hint: string | false;
  /** `done` is called once the row no longer needs the user. */
  run(app: App, done: () => void): unknown;
}

export function actionsFor({ session, batch, task }: Row): Action[] {
  if (!batch) return session ? sessionActions(session) : [];
  if (!task) return batchActions(batch);
  const land = (app: App, done: () => void): void =>
    app.confirm(`${task.activity} Let "${task.name}" land?`, () =>
      app.client.tell(batch.id, { type: 'approve', tasks: [task.name] }).then(done),
    );
  // A task's session is merged, resumed and removed with its batch.
  const own = ['v', 'd'].map(
    (key): Action => ({ key, hint: key === 'v' && 'review', run: (app) => app.reviewTasks(batch, task.name) }),
  );
  return task.state === 'held' ? [...own, { key: 'm', hint: 'let it land', run: land }] : own;
}

function sessionActions(session: Summary): Action[] {
  const { id, title } = session;
  const changed = session.diff.files > 0 && !session.merged;
  const busy = isBusy(session);
  const diff: Action = { key: 'd', hint: changed && 'diff', run: (app) => app.showDiff(id) };
  const merge: Action = {
    key: 'm',
    hint: changed && session.branch !== null && !busy && 'merge',
    run: (app, done) => offerMerge(app, session, done),
  };
  if (busy) return [diff, merge, cancellation(id, `Cancel "${title}"?`)];
  return [
    diff,
    merge,
    {
      key: 'r',
      hint: session.state === 'blocked' && 'resume',
      run: (app) => app.confirm(`Resume "${title}"?`, () => app.client.tell(id, { type: 'resume' })),
    },
    removal(title, !changed || !session.branch, (app, force) => app.client.work.remove(id, { force })),
  ];
}

function batchActions(batch: BatchSummary): Action[] {
  const { id, title, status } = batch;
  const changed = !batch.merged && batch.tasks.some(({ commit }) => commit);
  const diff: Action = { key: 'd', hint: changed && 'diff', run: (app) => app.showDiff(id) };
  const review: Action = { key: 'v', hint: 'review', run: (app) => app.reviewTasks(batch) };
  if (status === 'running') return [review, diff, cancellation(id, `Cancel all of "${title}"?`)];
  return [
    review,
    diff,
    { key: 'm', hint: changed && 'merge', run: (app, done) => offerBatchMerge(app, batch, done) },
    {
      key: 'r',
      hint: status !== 'success' && 'resume',
      run: (app, done) => app.confirm(`Resume "${title}"?`, () => app.client.tell(id, { type: 'resume' }).then(done)),
    },
    removal(title, !changed, (app, force) => app.client.batches.remove(id, { force })),
  ];
}

function cancellation(id: string, question: string): Action {
  const run = (app: App): void => app.confirm(question, () => app.client.tell(id, { type: 'cancel' }));
  return { key: 'x', hint: 'cancel', run };
}

/** Asks for confirmation, and asks again if removing would lose unmerged work. */
function removal(title: string, hinted: boolean, remove: (app: App, force: boolean) => Promise<void>): Action {
  const run = (app: App, done: () => void): void => {
    const attempt = async (force: boolean): Promise<void> => {
      await remove(app, force);
      app.say(`Removed "${title}".`);
      done();
    };
    app.confirm(`Remove "${title}" and its history for good?`, () =>
      attempt(false).catch((error: unknown) => {
        if (!messageOf(error).includes('--force')) throw error;
        app.confirm(`${messageOf(error)} Remove it anyway?`, () => attempt(true));
      }),
    );
  };
  return { key: 'D', hint: hinted && 'remove', run };
}
