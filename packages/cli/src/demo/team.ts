// The demo's team: a lead puts two tasks on the board, and one teammate asks the other for the name of its function.
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import type { Flags } from '@orca/protocol';

/** Members run side by side, so a reply that needs a message names it in `after`, and is held back by waiting. */
export type Cue = ScriptedReply & { after?: string[] };

/** Each member's replies, by the words that its first prompt holds. */
export type TeamScript = Record<string, Cue[]>;

const WAIT = { name: 'wait_agent', arguments: {} };

/** Undefined for a request that is no member's. Late mail gives a member another step, in which it says its last words again. */
export function playTeam(script: TeamScript, { body: { messages } }: SeenRequest): ScriptedReply | undefined {
  const heard = JSON.stringify(messages.filter(({ role }) => role === 'user'));
  const [, cues] = Object.entries(script).find(([prompt]) => heard.includes(prompt)) ?? [];
  const said = messages.filter(({ role }) => role === 'assistant');
  const step = said.filter((message) => !JSON.stringify(message).includes(`"${WAIT.name}"`)).length;
  const cue = cues?.[step] ?? cues?.findLast(({ text }) => text);
  return cue?.after?.some((text) => !heard.includes(text)) ? { calls: [WAIT] } : cue;
}

type Call = NonNullable<ScriptedReply['calls']>[number];

export const teamCalls = {
  create: (subject: string, description: string, more = {}): Call => ({
    name: 'team_task_create',
    arguments: { subject, description, ...more },
  }),
  spawn: (name: string, description: string, prompt: string): Call => ({
    name: 'spawn_teammate',
    arguments: { name, description, prompt },
  }),
  send: (target: string, message: string): Call => ({ name: 'send_message', arguments: { target, message } }),
  claim: (task_id: string): Call => ({
    name: 'team_task_update',
    arguments: { task_id, expected_revision: 1, action: 'claim' },
  }),
  complete: (task_id: string): Call => ({
    name: 'team_task_update',
    arguments: { task_id, expected_revision: 2, action: 'complete' },
  }),
};

const { create, spawn, send, claim, complete } = teamCalls;
const write = (path: string, content: string): Call => ({ name: 'write_file', arguments: { path, content } });

const WRAP = 'export const wrapFee = (items) => 2 * items.filter(({ gift }) => gift).length;\n';
const RECEIPT = `import { wrapFee } from './wrap.js';

export const receipt = (items) => \`Gift wrap: $\${wrapFee(items)}\`;
`;
const RECEIPT_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { receipt } from './receipt.js';

test('charges for each gift', () => assert.equal(receipt([{ gift: true }, {}]), 'Gift wrap: $2'));
`;
const PROMPTS = {
  lead: 'Add gift wrap, as a team',
  pricing: 'Take task-1: price the wrapping.',
  receipts: 'Take task-2: print the fee.',
};
const QUESTION = 'What will your function be called?';
const ANSWER = 'wrapFee(items), in wrap.js.';
const [PRICED, PRINTED] = ['Wrapping costs $2 a gift.', 'The receipt shows the fee, with a test.'];

export const TEAM_ACT = {
  prompt: PROMPTS.lead,
  flags: { mode: 'full-auto', verifier: 'node --test', team: true } satisfies Flags,
};

export const TEAM_SCRIPT: TeamScript = {
  [PROMPTS.lead]: [
    {
      reasoning: 'The price and the receipt are in different files, so two can work at once.',
      calls: [
        create('Price gift wrap', '$2 for each item that is a gift.', { write_scopes: ['wrap.js'] }),
        create('Show it on the receipt', 'One line, with a test.', { write_scopes: ['receipt'] }),
        spawn('pricing', 'Prices the wrapping', PROMPTS.pricing),
        spawn('receipts', 'Prints the receipt', PROMPTS.receipts),
      ],
    },
    {
      after: [PRICED, PRINTED],
      text: 'Gift wrap costs $2 a gift (`wrap.js`), and the receipt shows it (`receipt.js`).',
    },
  ],
  [PROMPTS.pricing]: [
    { calls: [claim('task-1'), write('wrap.js', WRAP)] },
    { after: [QUESTION], calls: [send('receipts', ANSWER), complete('task-1')] },
    { text: PRICED },
  ],
  [PROMPTS.receipts]: [
    { calls: [claim('task-2'), send('pricing', QUESTION)] },
    { after: [ANSWER], calls: [write('receipt.js', RECEIPT), write('receipt.test.js', RECEIPT_TEST)] },
    { calls: [complete('task-2')] },
    { text: PRINTED },
  ],
};
