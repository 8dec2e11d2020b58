// The three lone sessions of the demo's dashboard, and the script that plays the model for the whole demo.
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import type { Flags } from '@orca/protocol';
import { BACKLOG_ACTS } from './backlog.ts';
import { FIX_THE_TEST } from './shop.ts';
import { playTeam, TEAM_SCRIPT } from './team.ts';

interface Act {
  prompt: string;
  flags: Flags;
  replies: ScriptedReply[];
  /** Said in place of the rest, once the user has denied a call. */
  ifDenied?: string;
}

const DISCOUNT = `const CODES = { WELCOME10: 0.1, SPRING25: 0.25 };

export function applyDiscount(total, code) {
  const rate = CODES[code.trim().toUpperCase()] ?? 0;
  return Math.round(total * (1 - rate) * 100) / 100;
}
`;

function discountPlan(...statuses: string[]): NonNullable<ScriptedReply['calls']>[number] {
  const plan = ['Read the cart', 'Add applyDiscount()'].map((step, at) => ({ step, status: statuses[at] }));
  return { name: 'update_plan', arguments: { plan } };
}

/** Commands run only in full-auto, which needs no sandbox, so the demo is the same on every machine. */
export const TOUR: Act[] = [
  { ...FIX_THE_TEST, flags: { mode: 'full-auto', verifier: FIX_THE_TEST.verifier } },
  {
    prompt: 'Add discount codes',
    flags: { mode: 'suggest' },
    replies: [
      {
        reasoning: 'A discount applies to the total, so I should see how that is worked out.',
        calls: [discountPlan('in_progress', 'pending'), { name: 'read_file', arguments: { path: 'cart.js' } }],
      },
      {
        text: 'Discounts can live in a module of their own, which leaves `total` as it is.',
        calls: [
          discountPlan('completed', 'in_progress'),
          { name: 'write_file', arguments: { path: 'discount.js', content: DISCOUNT } },
        ],
      },
      { calls: [discountPlan('completed', 'completed')] },
      {
        text: "I added `discount.js`. An unknown code takes nothing off. It has no test yet.\n\n```js\napplyDiscount(40, 'spring25'); // 30\n```",
      },
    ],
    ifDenied: 'You denied the new file, so nothing has changed.',
  },
  {
    prompt: 'Find the tax rate',
    flags: { mode: 'plan' },
    replies: [
      ...Array.from({ length: 5 }, () => ({
        reasoning: 'The rate must be in the tax settings.',
        calls: [{ name: 'read_file', arguments: { path: 'config/tax.json' } }],
      })),
      { text: 'I did not find the tax rate. I kept reading `config/tax.json`, which does not exist.' },
    ],
  },
];

const OFF_SCRIPT =
  'The replies in this demo are scripted, and the script ends here. Set `DEEPSEEK_API_KEY` and run `orca` to work with the real model.';
/** Slow enough to watch. */
const PACE = { delayMs: 300, chunkChars: 8, chunkDelayMs: 20 };

const ACTS: Omit<Act, 'flags'>[] = [...TOUR, ...BACKLOG_ACTS];

export function playTour(request: SeenRequest, paced: boolean): ScriptedReply {
  const { messages } = request.body;
  const said = (role: string): string[] =>
    messages.filter((message) => message.role === role).map(({ content }) => JSON.stringify(content));
  const act = ACTS.find(({ prompt }) =>
    said('user').some((text) => !text.startsWith('"<note>') && text.includes(prompt)),
  );
  const reply = act ? act.replies[said('assistant').length] : playTeam(TEAM_SCRIPT, request);
  const denied = reply && said('tool').some((text) => text.includes('The user said no')) && act?.ifDenied;
  return { ...(paced && PACE), ...(denied ? { text: denied } : (reply ?? { text: OFF_SCRIPT })) };
}
