// The choices that a session offers: an answer, what to do with a plan, and what to copy.
import { OrcaError, plural } from '@orca/base';
import type { Token, Tokens } from 'marked';
import { Picker } from '../input/picker.ts';
import { lexBlocks } from '../text/lexer.ts';
import type { CommandContext } from './command-context.ts';

export function answerPicker({ conversation }: CommandContext, request: string): Picker {
  const items = conversation.info.options.map((text, at) => ({
    label: `${at + 1}. ${text}`,
    run: () => conversation.tell({ type: 'answer', answer: { id: request, decision: 'answer', text } }),
  }));
  return new Picker('', items);
}

export function planPicker({ app, conversation }: CommandContext): Picker {
  const { planning, workMode: mode } = conversation;
  const dismiss = (): void => void (conversation.planning = { prompts: planning.prompts });
  const here = async (): Promise<void> => {
    await conversation.configure({ mode });
    await conversation.send('Carry out the plan.');
  };
  const spawn = async (): Promise<void> => {
    const { setup } = conversation;
    const task = [...planning.prompts, 'Carry out this plan, which the user has accepted:', planning.plan].join('\n\n');
    await app.spawn(task, { ...setup, mode, flags: { ...setup.flags, mode } });
    dismiss();
  };
  return new Picker('What now?', [
    { label: 'Carry it out here', about: `in ${mode}`, run: here },
    { label: 'Spawn it', about: 'in a worktree, in the background', run: spawn },
    { label: 'Keep planning', run: dismiss },
  ]);
}

/** Copies the last answer. If it has code blocks, asks which part. */
export function offerCopy(context: CommandContext): void {
  const { app, conversation } = context;
  const answer = conversation.transcript.lastAnswer;
  if (!answer) throw new OrcaError('There is no answer to copy yet.');
  const item = (label: string, text: string): Picker['items'][number] => ({
    label,
    about: plural(text.split('\n').length, 'line'),
    run: () => app.copy(text),
  });
  const blocks = codeBlocks(lexBlocks(answer) ?? []).map(({ lang, text }) => item(`${lang || 'code'}: ${text}`, text));
  if (blocks.length === 0) app.copy(answer);
  else context.pick(new Picker('Copy what?', [item('The whole answer', answer), ...blocks], 0));
}

function codeBlocks(tokens: Token[]): Tokens.Code[] {
  return tokens.flatMap((token) => {
    if (token.type === 'code') return token as Tokens.Code;
    const { items, tokens: inner } = token as { items?: Token[]; tokens?: Token[] };
    return codeBlocks(items ?? inner ?? []);
  });
}
