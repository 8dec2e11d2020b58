// Whose changes the review screen shows: a session's, a whole batch's, or one task's.
import { plural } from '@orca/base';
import type { App } from '../app/app.ts';
import type { Hints } from '../app/chrome.ts';
import { type Line, span } from '../text/line.ts';
import { offerMerge } from './merge.ts';

export interface Subject {
  id: string;
  heading: Line;
  title: string;
  cwd?: string;
  /** Unset if there is nobody to take comments. */
  comments?: { hint: string; question(count: number): string; send(text: string): Promise<void> };
  /** Its own keys, beside those that move through the diff. */
  hints: Hints;
  press(name: string): void;
  /** What is known of the work. It is drawn `beside` the diff where there is room, and otherwise above it. */
  evidence?(width: number, height: number, beside: boolean): Line[];
  /** Said in place of an empty diff. */
  empty?: string;
}

export function subjectOf(app: App, id: string): Subject {
  const session = app.sessions?.find((each) => each.id === id);
  const mergeable = session?.branch && !session.batch ? session : undefined;
  return {
    id,
    heading: [span('Changes')],
    title: (session ?? app.batches.find((batch) => batch.id === id))?.title ?? '',
    cwd: session?.cwd,
    comments: session && {
      hint: 'send comments',
      question: (count) => `Send ${plural(count, 'comment')} to the session?`,
      send: (text) => app.client.tell(id, { type: 'send', text }).then(() => app.showSession(id)),
    },
    hints: { m: mergeable && 'merge' },
    press(name) {
      if (name === 'm' && mergeable) offerMerge(app, mergeable);
    },
  };
}
