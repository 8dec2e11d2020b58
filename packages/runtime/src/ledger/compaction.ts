// What a compaction keeps. These only propose cuts; the journal's record of them is what counts.
import { planLines } from '@orca/protocol';
import { estimateTokens, type Message } from '@orca/provider';
import { clip } from '@orca/tools';
import type { Ledger } from './ledger.ts';
import { renderMail } from './teamwork.ts';
import { type Cuts, messageTokens } from './transcript.ts';

const TRIMMED = '[compacted: run the call again if you need its output]';
const WORDS_SHARE = 0.25;
const SKILLS_SHARE = 0.2;
const LOG_SHARE = 0.1;
const MAX_FILES = 100;

/** Where the steps that are kept whole begin. Always at a reply, so no call is parted from its result. */
export function latestSteps(messages: readonly Message[], tokens: number): number {
  let start = messages.length;
  let used = 0;
  for (let index = messages.length - 1; index > 1; index--) {
    const message = messages[index] as Message;
    used += messageTokens(message);
    // The model has not yet read the last step's results, so that step gets more room.
    if (used > (start === messages.length ? tokens * 2 : tokens)) break;
    if (message.role === 'assistant') start = index;
  }
  return start;
}

/** Old results keep their first line: the status and the message. Skills, and the user's words, stay whole. */
export function trimResults(
  messages: readonly Message[],
  before: number,
  words: Ledger['userWords'] = [],
): Cuts['trimmed'] {
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? (message.tool_calls ?? []) : []));
  const skills = calls.filter((call) => call.function.name === 'use_skill').map(({ id }) => id);
  const lasting = new Set([...words.map(({ reply }) => reply?.call), ...skills]);
  return messages.slice(0, before).flatMap((message, index): Cuts['trimmed'] => {
    const { content } = message;
    if (message.role !== 'tool' || lasting.has(message.tool_call_id)) return [];
    if (typeof content === 'string' && content.length < 400) return [];
    const text = typeof content === 'string' ? content : '';
    return [[index, `${clip(text.split('\n', 1)[0] ?? '', 200)}\n${TRIMMED}`]];
  });
}

/** The message that stands for all before `keepFrom`. Only `written` is the model's; the rest is from the journal. */
export function summaryMessage(ledger: Ledger, written: string, keepFrom: number, room: number): string {
  const { goal, plan, changes, evidence, transcript, setup } = ledger;
  const sections = {
    'What the user said, oldest first': userWords(ledger, transcript.messages.slice(keepFrom), room * WORDS_SHARE),
    'Your first task in the team': ledger.teamwork.firstMail ? renderMail(ledger.teamwork.firstMail) : '',
    [`Goal (${goal.status})`]: goal.goal ?? '',
    'Skills in use': skillsInUse(ledger, transcript.messages.slice(keepFrom), room * SKILLS_SHARE),
    'Work so far': `<work>\n${written || callLog(transcript.messages.slice(0, keepFrom), room * LOG_SHARE)}\n</work>`,
    Plan: planLines(plan.plan).join('\n'),
    'Files changed': [...changes.touched].slice(-MAX_FILES).join('\n'),
    'Background jobs not seen to end': [...ledger.live.jobs]
      .map(([id, command]) => `${id}: ${clip(command, 200)}`)
      .join('\n'),
    'Still failing': evidence.failures.map(({ name }) => name).join('\n'),
    Mode: setup.mode,
  };
  const body = Object.entries(sections).flatMap(([title, text]) => (text ? [`## ${title}\n${text}`] : []));
  return `<summary>\nThe earlier history was compacted.\n\n${body.join('\n\n')}\n</summary>`;
}

/** Open requests are kept whole whatever they cost. Finished ones are kept, newest first, while there is room. */
function userWords({ userWords: words, goal }: Ledger, latest: readonly Message[], tokens: number): string {
  // Leave out a prompt that is already kept, as the goal or among the recent steps.
  const elsewhere = new Set([goal.goal, ...latest.map(({ content }) => content)]);
  let left = tokens;
  const kept = words.toReversed().flatMap(({ text, done, reply }) => {
    if ((done && left <= 0) || (text.length > 400 && elsewhere.has(text))) return [];
    const shown = done ? clip(text, Math.max(400, Math.floor(left * 1.5))) : text;
    const cause = reply ? `${reply.to}\n` : '';
    left -= estimateTokens(cause + shown) + 10;
    return [`${cause}<user${done ? ' status="already answered"' : ''}>\n${shown}\n</user>`];
  });
  return kept.reverse().join('\n');
}

/** Newest first, each whole or not at all. One whose result is among the steps that stay is not repeated. */
function skillsInUse({ live }: Ledger, latest: readonly Message[], tokens: number): string {
  const staying = new Set(latest.map((message) => message.role === 'tool' && message.tool_call_id));
  let left = tokens;
  const kept = [...live.skills].toReversed().flatMap(([title, { call, text }]) => {
    if (staying.has(call)) return [];
    const size = estimateTokens(text);
    if (size > left) return [`${title} Its text did not fit here: load it again with use_skill if you still need it.`];
    left -= size;
    return [`${title}\n<skill>\n${text}\n</skill>`];
  });
  return kept.reverse().join('\n');
}

/** Stands in for the model's summary: the last one it wrote, and the calls made since. */
function callLog(messages: readonly Message[], tokens: number): string {
  const first = messages[1]?.content;
  const summary = typeof first === 'string' && first.startsWith('<summary>') ? first : '';
  const earlier = summary.split('\n<work>\n').at(-1)?.split('\n</work>', 1)[0];
  const lines = messages.flatMap((message) => {
    if (message.role === 'tool' && typeof message.content === 'string') {
      return [`  ${message.content.split('\n', 1)[0]}`];
    }
    if (message.role !== 'assistant') return [];
    return [
      message.content,
      ...(message.tool_calls ?? []).map((call) => `${call.function.name} ${call.function.arguments}`),
    ];
  });
  const log = lines.filter(Boolean).map((line) => clip(line, 200));
  return clip([earlier ?? '', ...log].join('\n').trim(), Math.floor(tokens * 3));
}
