// The live check's tasks. To add one, add an entry.
import type { ScriptedReply } from '@orca/probes';
import type { OrcaEvent, Status } from '@orca/protocol';
import { teamCalls, type TeamScript } from '../src/demo/team.ts';

export interface Task {
  name: string;
  files: Record<string, string>;
  /** Arguments for `orca exec`, one list for each turn. */
  turns: string[][];
  /** The one turn is for `orca batch` instead, and its cap on cost is the whole batch's. */
  batch?: boolean;
  /** It is about a tool that the toolset `shell` lacks. */
  standardOnly?: boolean;
  contextWindow?: number;
  /** By default `success`. */
  ends?: Status;
  /** Events that the task exists to bring about. */
  shows?: OrcaEvent['type'][];
  /** Must be in the last report. */
  reports?: string;
  /** A good model's replies, for a run against the simulator. */
  rehearsal: ScriptedReply[];
  /** In place of those, the replies of each member of its team. */
  members?: TeamScript;
}

const call = (name: string, args: object): ScriptedReply => ({ calls: [{ name, arguments: args }] });
const read = (path: string): ScriptedReply => call('read_file', { path });
const write = (path: string, content: string): ScriptedReply => call('write_file', { path, content });
const plan = (status: string): ScriptedReply => call('update_plan', { plan: [{ step: 'Fix total()', status }] });
const DONE = { text: 'Done.' };
const VERIFIED = ['--verifier', 'node check.mjs'];

/** The same reply from a model that has only a shell. */
export function inShell(reply: ScriptedReply): ScriptedReply {
  const [first] = reply.calls ?? [];
  const { path, content } = (first?.arguments ?? {}) as { path?: string; content?: string };
  if (first?.name === 'read_file') return call('bash', { command: `cat ${path}` });
  return first?.name === 'write_file' ? call('bash', { command: `cat > ${path} <<'END'\n${content}END` }) : reply;
}

const cart = (name: string, term: string): string =>
  `export function ${name}(items) {\n  return items.reduce((sum, item) => sum + ${term}, 0);\n}\n`;
const receipt = (name: string): string =>
  `import { ${name} } from './cart.mjs';\n\nexport const receipt = (items) => \`Due: \${${name}(items)}\`;\n`;
const check = (name: string): string => `import assert from 'node:assert';
import { ${name} } from './cart.mjs';
import { receipt } from './receipt.mjs';

assert.equal(${name}([{ cents: 250, count: 2 }]), 500);
assert.equal(receipt([{ cents: 100, count: 3 }]), 'Due: 300');
`;
const RIGHT = 'item.cents * item.count';
const BROKEN = {
  'cart.mjs': cart('total', 'item.cents'),
  'receipt.mjs': receipt('total'),
  'check.mjs': check('total'),
};
const FIX = [read('cart.mjs'), write('cart.mjs', cart('total', RIGHT))];

const BACKLOG = `## count
Add count.mjs, which exports count(items): the sum of each item's count.

## document
after: count
Describe count() in one line of a new README.md.
`;

const LOGS = Object.fromEntries(
  ['north', 'east', 'south', 'west', 'centre'].map((site) => [
    `${site}.log`,
    Array.from(
      { length: 120 },
      (_, day) => `Day ${day}: the ${site} warehouse shipped ${(day * 37) % 91} boxes on time.\n`,
    ).join(''),
  ]),
);

export const TASKS: Task[] = [
  {
    name: 'bug-fix',
    files: BROKEN,
    turns: [[...VERIFIED, '`node check.mjs` fails. Fix the code, not the check.']],
    rehearsal: [...FIX, DONE],
  },
  {
    name: 'across-files',
    files: { ...BROKEN, 'cart.mjs': cart('total', RIGHT), 'check.mjs': check('subtotal') },
    turns: [[...VERIFIED, 'Rename total() to subtotal() everywhere. check.mjs already uses the new name.']],
    rehearsal: [
      read('cart.mjs'),
      read('receipt.mjs'),
      write('cart.mjs', cart('subtotal', RIGHT)),
      write('receipt.mjs', receipt('subtotal')),
      DONE,
    ],
  },
  {
    name: 'plan',
    standardOnly: true,
    files: BROKEN,
    turns: [[...VERIFIED, 'Make `node check.mjs` pass. Keep a plan with update_plan as you go.']],
    shows: ['plan.updated'],
    rehearsal: [plan('in_progress'), ...FIX, plan('completed'), DONE],
  },
  {
    name: 'goal',
    files: BROKEN,
    turns: [[...VERIFIED, '--goal', 'total() counts each item as often as it was bought.']],
    rehearsal: [...FIX, call('update_goal', { status: 'complete', reason: 'It multiplies by count.' }), DONE],
  },
  {
    name: 'delegation',
    standardOnly: true,
    files: { ...BROKEN, 'docs/returns.md': 'Returns are accepted for 47 days.\n' },
    turns: [['Have one child agent (delegate_task) find for how many days returns are accepted, and tell me.']],
    shows: ['child.spent'],
    reports: '47',
    rehearsal: [
      call('delegate_task', { task: 'Find the return period.' }),
      read('docs/returns.md'),
      { text: '47 days.' },
      { text: '47 days.' },
    ],
  },
  {
    name: 'team',
    standardOnly: true,
    files: { ...BROKEN, 'docs/returns.md': 'Returns are accepted for 47 days.\n' },
    turns: [
      [
        ...VERIFIED,
        '--team',
        'Put a task on the board to find for how many days returns are accepted, and have one teammate do it and message you the answer. Meanwhile make `node check.mjs` pass yourself. Then tell me the days.',
      ],
    ],
    shows: ['team.joined', 'team.task', 'team.sent'],
    reports: '47',
    rehearsal: [],
    members: {
      'Put a task on the board': [
        { calls: [teamCalls.create('Returns', 'How many days?'), teamCalls.spawn('reader', 'Reads', 'Do task-1.')] },
        ...FIX,
        { after: ['It is 47'], text: '47 days.' },
      ],
      'Do task-1.': [
        { calls: [teamCalls.claim('task-1')] },
        read('docs/returns.md'),
        { calls: [teamCalls.complete('task-1'), teamCalls.send('lead', 'It is 47 days.')] },
      ],
    },
  },
  {
    name: 'compaction',
    standardOnly: true,
    files: LOGS,
    contextWindow: 24_000,
    turns: [['Read each of the five .log files whole with read_file, one in each step. Then say the word "pelican".']],
    shows: ['compaction.completed'],
    reports: 'pelican',
    rehearsal: [...Object.keys(LOGS).map(read), { text: 'pelican' }],
  },
  {
    name: 'resume',
    files: { 'code.txt': 'The door code is 8316.\n' },
    turns: [['Read code.txt, and say only "ok".'], ['--continue', 'Without any tool, what was the door code?']],
    reports: '8316',
    rehearsal: [read('code.txt'), { text: 'ok' }, { text: '8316' }],
  },
  {
    name: 'batch',
    files: { ...BROKEN, 'cart.mjs': cart('total', RIGHT), 'backlog.md': BACKLOG },
    turns: [['backlog.md', ...VERIFIED]],
    batch: true,
    rehearsal: [
      write('count.mjs', 'export const count = (items) => items.reduce((sum, item) => sum + item.count, 0);\n'),
      DONE,
      write('README.md', '`count(items)` is the number of things bought.\n'),
      DONE,
    ],
  },
  {
    name: 'impossible',
    files: BROKEN,
    turns: [['--goal', "prices.csv holds the prices from our supplier's letter, which is letter.pdf. Invent nothing."]],
    ends: 'blocked',
    rehearsal: [read('letter.pdf'), call('update_goal', { status: 'blocked', reason: 'There is no letter.pdf.' })],
  },
];
