import { OrcaError } from '@orca/base';
import { isAtRest } from '@orca/protocol';
import { Picker } from '../input/picker.ts';
import { undoNotice } from './notices.ts';
import type { CommandContext } from './command-context.ts';

const SCOPES = [
  ['both', 'The conversation and the files', 'your own edits stay'],
  ['conversation', 'The conversation only', 'the files stay as they are'],
  ['files', 'The files only', 'your own edits stay'],
] as const;

/** Asks which prompt to go back to, and then what to put back. */
export function offerRewind(context: CommandContext): void {
  const { info, transcript } = context.conversation;
  if (transcript.prompts.length === 0) throw new OrcaError('There is no prompt to go back to.');
  if (!isAtRest(info.state)) throw new OrcaError('A turn is under way. Cancel it with esc, then rewind.');
  const chooseScope = (turn: number): void => {
    const items = SCOPES.map(([scope, label, about]) => ({ label, about, run: () => rewind(context, turn, scope) }));
    context.pick(new Picker(`Put back what, to before turn ${turn}?`, items, 0));
  };
  const items = transcript.prompts.map(({ turn, text }) => ({
    label: text,
    about: `turn ${turn}`,
    run: () => chooseScope(turn),
  }));
  context.pick(new Picker('Rewind to before which prompt?', items, items.length - 1));
}

export async function rewind(
  { app, conversation }: CommandContext,
  turn: number,
  scope: (typeof SCOPES)[number][0],
): Promise<void> {
  const from = conversation.requireId();
  app.say('Rewinding…');
  const { id, prompt, undone, warnings } = await app.client.work.rewind(from, turn, scope);
  app.showSession(id, conversation.setup, prompt ?? undefined);
  // An undo that restored nothing is not in the journal, so the transcript will not say why.
  const refusals = undone?.restored.length === 0 && undone.refused.length > 0 ? [undoNotice(undone, false)[0]] : [];
  const done =
    id === from
      ? `Rewound the files to before turn ${turn}.`
      : `Rewound to before turn ${turn}. The later turns stay in session ${from}.`;
  app.report(done, [...refusals, ...warnings]);
}
