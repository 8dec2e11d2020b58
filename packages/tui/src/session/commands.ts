import { EFFORTS, formatCost, formatTokens, MODES } from '@orca/protocol';
import { OrcaError } from '@orca/base';
import { type CommandHelp, needsArgument } from '../input/completion.ts';
import { merge } from '../review/merge.ts';
import type { SessionInfo } from './info.ts';
import { undoNotice } from './notices.ts';
import { offerCopy } from './pickers.ts';
import { offerRewind, rewind } from './rewind.ts';
import type { CommandContext } from './command-context.ts';

interface Command extends CommandHelp {
  /** Set for an alias, which the help leaves out. */
  aliasOf?: string;
  run(context: CommandContext, argument: string): unknown;
}

const OWN: readonly Command[] = [
  { name: 'help', about: 'keys and commands', run: ({ app }) => app.showHelp() },
  {
    name: 'goal',
    takes: 'TEXT',
    about: 'work until this is met',
    run: ({ conversation }, text) => conversation.send(text, { goal: true }),
  },
  {
    name: 'mode',
    takes: 'MODE',
    about: 'what may run unasked',
    values: MODES,
    run: ({ conversation }, name) => conversation.configure({ mode: oneOf(MODES, name, 'mode') }),
  },
  {
    name: 'model',
    takes: 'NAME',
    about: 'change the model, which starts a new cache',
    values: ['deepseek-flash', 'deepseek-v4-pro'],
    run: ({ conversation }, model) => conversation.configure({ model }),
  },
  {
    name: 'effort',
    takes: 'LEVEL',
    about: 'how hard the model thinks',
    values: EFFORTS,
    run: async ({ app, conversation }, name) => {
      const effort = oneOf(EFFORTS, name, 'effort');
      await conversation.configure({ effort });
      app.say(`The effort is now ${effort}.`);
    },
  },
  {
    name: 'diff',
    about: 'read and comment on the changes',
    run: ({ app, conversation }) => app.showDiff(conversation.requireId()),
  },
  { name: 'review', takes: '[FOCUS]', about: 'have a fresh agent review the changes', run: review },
  { name: 'undo', about: "put back the last turn's files", run: undo },
  {
    name: 'rewind',
    takes: '[TURN]',
    about: 'go back to before an earlier prompt',
    run: (context, turn) => {
      if (!/^\d*$/.test(turn)) throw new OrcaError('Use: /rewind, or /rewind TURN with the number of a turn.');
      return turn ? rewind(context, Number(turn), 'both') : offerRewind(context);
    },
  },
  {
    name: 'merge',
    about: "merge this session's worktree",
    run: ({ app, conversation }) => merge(app, conversation.requireId()),
  },
  { name: 'copy', about: 'copy the last answer, or its code', run: offerCopy },
  { name: 'search', takes: '[TEXT]', about: 'search this conversation', run: (context, text) => context.search(text) },
  {
    name: 'cost',
    about: 'what this session has used',
    run: ({ app, conversation }) => app.say(describeCost(conversation.info)),
  },
  {
    name: 'compact',
    about: 'shrink the context now',
    run: ({ conversation }) => conversation.tell({ type: 'compact' }),
  },
  {
    name: 'resume',
    about: 'go on with an unfinished task',
    run: ({ conversation }) => conversation.tell({ type: 'resume' }),
  },
  {
    name: 'rename',
    takes: 'TITLE',
    about: 'give this session a title',
    run: ({ conversation }, title) => conversation.tell({ type: 'rename', title }),
  },
  {
    name: 'fork',
    about: 'branch this conversation',
    run: async ({ app, conversation }) => {
      const id = conversation.requireId();
      const fork = await app.client.work.fork(id);
      app.showSession(fork.id);
      app.report(`Now in ${fork.id}, a fork of ${id}.`, fork.warnings);
    },
  },
  {
    name: 'spawn',
    takes: 'TASK',
    about: 'start a background session in a worktree',
    run: ({ app, conversation }, task) => app.spawn(task, conversation.setup),
  },
  {
    name: 'new',
    about: 'start a new session here',
    run: ({ app, conversation }) => app.showSession(undefined, conversation.setup),
  },
  {
    name: 'init',
    about: "find this project's verifier and hosts",
    run: ({ app, conversation }) => app.init(conversation.setup.cwd),
  },
  { name: 'team', about: 'the members, board and messages', run: ({ app }) => app.showTeam() },
  { name: 'sessions', about: 'open the dashboard', run: ({ app }) => app.showDashboard() },
  { name: 'quit', about: 'detach; the work goes on', run: ({ app }) => app.quit() },
];
const ALIASES: Record<string, string> = { new: 'clear', quit: 'exit' };

export const COMMANDS: readonly Command[] = OWN.flatMap((command) => {
  const name = ALIASES[command.name];
  return name ? [command, { ...command, name, aliasOf: command.name }] : command;
});

/** Undefined for text that is sent as a prompt, which includes a path such as /usr/bin and a project's `/NAME`. */
export function parseCommand(
  text: string,
  projects: readonly CommandHelp[],
): ((context: CommandContext) => unknown) | undefined {
  const [, name, rest = ''] = /^\/([a-z]+)(?:\s(.*))?$/is.exec(text) ?? [];
  const command = COMMANDS.find((each) => each.name === name?.toLowerCase());
  if (!name || (!command && projects.some((each) => each.name.toLowerCase() === name.toLowerCase()))) return undefined;
  const argument = rest.trim();
  return (context) => {
    if (!command) throw new OrcaError(`There is no /${name}. To send it as a prompt, put a space before it.`);
    if (argument ? !command.takes : needsArgument(command))
      throw new OrcaError(`Use: /${command.name} ${command.takes ?? ''}`);
    return command.run(context, argument);
  };
}

function oneOf<Value extends string>(values: readonly Value[], given: string, what: string): Value {
  const value = values.find((each) => each === given.toLowerCase());
  if (!value) throw new OrcaError(`There is no ${what} ${given}. Use one of: ${values.join(', ')}.`);
  return value;
}

async function undo({ app, conversation }: CommandContext): Promise<void> {
  const undone = await app.client.work.undo(conversation.requireId());
  // An undo that restored nothing is not in the journal, so the transcript will not say why.
  if (undone.restored.length === 0) app.say(...undoNotice(undone, false));
  else if (conversation.info.source)
    app.say("That was in the session's worktree. Your checkout changes only with /merge.");
}

function review({ conversation }: CommandContext, focus: string): Promise<void> {
  const what = conversation.info.source ? "this session's changes" : 'the uncommitted changes';
  const how = 'Delegate it to the agent "reviewer", give its findings with file and line, and change nothing.';
  return conversation.send(`Review ${what}${focus && `, with attention to: ${focus}`}.\n${how}`);
}

function describeCost({ costUsd, turnCostUsd, usage }: SessionInfo): string {
  const { prompt_tokens, cache_hit_tokens, completion_tokens, reasoning_tokens } = usage;
  return [
    `${formatCost(costUsd)} in all, and ${formatCost(turnCostUsd)} in the latest turn.`,
    `${formatTokens(prompt_tokens)} tokens in, ${formatTokens(cache_hit_tokens)} of them cached.`,
    `${formatTokens(completion_tokens)} out, ${formatTokens(reasoning_tokens)} of them reasoning.`,
  ].join(' ');
}
