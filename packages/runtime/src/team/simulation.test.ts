// Real sessions, led by a model that acts at random, while their process is killed. A seed fixes the choices.
import { isAtWork, LEAD, type OrcaEvent } from '@orca/protocol';
import type { Message, Reply } from '@orca/provider';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fold, type Ledger } from '../ledger/ledger.ts';
import { scratch } from '../session/fixtures/model.ts';
import { createSession, openSession } from '../session/open.ts';
import type { Model } from '../session/scope.ts';
import type { Session } from '../session/session.ts';
import { Journals } from './fixtures/mortal-store.ts';

const TEAMMATES = ['ann', 'bob', 'cy'];
const ACTS = ['send', 'send', 'send', 'send', 'wait', 'wait', 'answer', 'answer', 'create', 'take', 'take'] as const;
const RARE_ACTS = ['interrupt', 'fail', 'ask', 'delegate', 'userWrites', 'userCancels'] as const;

const move = fc.record({
  act: fc.oneof(
    { arbitrary: fc.constantFrom(...ACTS), weight: 5 },
    { arbitrary: fc.constantFrom(...RARE_ACTS), weight: 1 },
  ),
  target: fc.constantFrom(LEAD, ...TEAMMATES),
  ticks: fc.nat(6),
});
const play = fc.array(move, { minLength: 4, maxLength: 12 });
const scenarios = fc.record({
  plays: fc.record({ lead: play, ann: play, bob: play, cy: play }),
  kills: fc.array(fc.record({ after: fc.nat(60), torn: fc.nat(6), powerCut: fc.boolean() }), {
    minLength: 1,
    maxLength: 4,
  }),
});
type Scenario = typeof scenarios extends fc.Arbitrary<infer Value> ? Value : never;

const textsOf = (messages: readonly Message[]): string[] =>
  messages.flatMap(({ role, content }) => (role === 'user' && typeof content === 'string' ? [content] : []));
const ledgerOf = (events: OrcaEvent[] = []): Ledger => events.reduce<Ledger | undefined>(fold, undefined) as Ledger;

/** Each move is made once, whatever becomes of it, so every play ends and every message has its own text. */
function modelOf({ plays }: Scenario, lead: () => Session, isDead: () => boolean, nextId: () => number): Model {
  return async ({ messages }) => {
    const name = /In this team you are (\w+)\./.exec(textsOf(messages).join())?.[1] ?? LEAD;
    const call = (tool: string, args: object) => ({ id: `c${nextId()}`, name: tool, arguments: JSON.stringify(args) });
    const reply = (...calls: Reply['calls']) => ({
      reply: {
        reasoning: 'Hm.',
        reasoning_field: 'reasoning_content',
        text: calls.length > 0 ? '' : 'Done.',
        calls,
        finish_reason: calls.length > 0 ? 'tool_calls' : 'stop',
      } as Reply,
    });
    if (isDead() || textsOf(messages)[0] === 'An errand.') return reply();
    const { team } = lead().ledger;
    const missing = TEAMMATES.filter((each) => name === LEAD && !team.members.has(each));
    if (missing.length > 0)
      return reply(...missing.map((each) => call('spawn_teammate', { name: each, description: each, prompt: 'Go.' })));

    const { act = 'answer', target = LEAD, ticks = 0 } = plays[name as typeof LEAD].shift() ?? {};
    for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
    const send = () => call('send_message', { target, message: `Word ${nextId()}` });
    const task = team.openTasks.find(({ owner }) => owner === name) ?? team.openTasks[0];
    const ignore = (): void => {};
    switch (act) {
      case 'send':
        return ticks % 2 ? reply(send()) : reply(send(), send());
      case 'wait':
        return reply(call('wait_agent', { timeout_ms: 3_600_000 }));
      case 'create':
        return reply(call('team_task_create', { subject: 'A task', description: 'Do it.' }));
      case 'take': {
        const action = task?.owner ? 'complete' : 'claim';
        return reply(call('team_task_update', { task_id: task?.id, expected_revision: task?.revision, action }));
      }
      case 'interrupt':
        return reply(call('interrupt_agent', { target }));
      case 'ask':
        return reply(call('ask_user', { question: `Question ${nextId()}?` }));
      case 'delegate':
        return reply(call('delegate_task', { task: 'An errand.' }));
      case 'fail':
        return { failure: { kind: 'bad_request', message: 'Refused.', retryable: false } } as never;
      case 'userWrites':
        lead()
          .tell({ type: 'send_to', to: target, text: `Word ${nextId()}` })
          .catch(ignore);
        return reply();
      case 'userCancels':
        lead().tell({ type: 'cancel' }).catch(ignore);
        return reply();
      default:
        return reply();
    }
  };
}

/** The user answers every question, and resumes the lead until it succeeds. */
async function runToSuccess(lead: Session, isDead: () => boolean): Promise<void> {
  const answer = (): void => {
    const { id } = lead.summary.approval ?? {};
    if (id) lead.tell({ type: 'answer', answer: { id, decision: 'answer', text: 'Yes.' } }).catch(() => {});
  };
  lead.subscribe(({ type }) => (type === 'approval.requested' || type === 'state.changed') && answer());
  for (let turns = 0; !isDead() && (turns === 0 || lead.busy || lead.ledger.outcome?.status !== 'success'); turns++) {
    expect(turns).toBeLessThan(60);
    answer();
    await lead.tell(lead.ledger.turns > 0 ? { type: 'resume' } : { type: 'send', text: 'Lead them.' }).catch(() => {});
    await lead.settled();
  }
}

async function simulate(scenario: Scenario): Promise<{ journals: Journals; id: string; deaths: number }> {
  const { home, cwd, env } = scratch();
  const journals = new Journals(home);
  let [id, ids, deaths] = ['', 0, 0];
  for (const kill of [...scenario.kills, undefined]) {
    const { store, killed, isDead } = journals.boot(kill);
    const model = modelOf(
      scenario,
      () => lead,
      isDead,
      () => ++ids,
    );
    const launch = { env, flags: { team: true, max_steps: 1000 }, attended: true, model, store };
    const lead: Session = journals.records.get(id)?.length
      ? await openSession(launch, id)
      : await createSession(launch, { cwd, title: 'A team' });
    id = lead.id;
    await Promise.race([killed, runToSuccess(lead, isDead)]);
    await lead.close();
    if (!isDead()) break;
    deaths++;
  }
  return { journals, id, deaths };
}

function checkDelivery({ records }: Journals, id: string): void {
  const lead = ledgerOf(records.get(id));
  const { team } = lead;
  const members = [
    { name: LEAD, ledger: lead },
    ...team.teammates.map(({ name, session_id }) => ({ name, ledger: ledgerOf(records.get(session_id)) })),
  ];
  const words = (texts: string[]): string[] => texts.flatMap((text) => /Word \d+$/.exec(text) ?? []);
  const all = words(team.messages.map(({ text }) => text));
  expect(all, 'no message is journalled twice').toEqual([...new Set(all)]);

  for (const { name, ledger } of members) {
    const sent = words(team.messages.filter(({ to }) => to === name).map(({ text }) => text));
    const read = words(textsOf(ledger?.transcript.messages ?? []));
    // A member that has failed keeps its mail until it is sent more.
    const due = team.members.get(name)?.status === 'failed' ? sent.slice(0, read.length) : sent;
    expect(read, `${name} reads each message once, in order`).toEqual(due);

    const texts = new Map<string, string>();
    for (const { type, payload } of ledger ? (records.get(team.members.get(name)?.session_id ?? id) ?? []) : []) {
      if (type === 'tool.call.requested' && payload.name === 'send_message')
        texts.set(payload.id, words([JSON.stringify(payload.arguments).replace(/"}$/, '')])[0] as string);
      if (type !== 'tool.call.completed' || payload.name !== 'send_message') continue;
      const wasSent = all.includes(texts.get(payload.id) ?? '');
      expect(wasSent, `${name} is told: ${payload.message}`).toBe(payload.status === 'success');
    }
  }
}

function checkRest({ records }: Journals, id: string): void {
  const { team, outcome } = ledgerOf(records.get(id));
  expect(outcome?.status).toBe('success');
  expect([...team.members.values()].filter((member) => isAtWork(member) || member.paused)).toEqual([]);
  expect(team.openTasks.filter(({ owner = '' }) => team.members.get(owner)?.status === 'failed')).toEqual([]);
  expect(outcome?.open_tasks?.length ?? 0).toBe(team.openTasks.length);
  const revisions = new Map<string, number>();
  for (const { type, payload } of records.get(id) ?? []) {
    if (type !== 'team.task') continue;
    expect(payload.task.revision).toBe((revisions.get(payload.task.id) ?? 0) + 1);
    revisions.set(payload.task.id, payload.task.revision);
  }
}

test('whatever its members do and whenever it is killed, a team reads each message once and comes to rest', async () => {
  const seen = { deaths: 0, messages: 0 };
  const holds = fc.asyncProperty(scenarios, async (scenario) => {
    const { journals, id, deaths } = await simulate(structuredClone(scenario));
    checkDelivery(journals, id);
    checkRest(journals, id);
    seen.deaths += deaths;
    seen.messages += ledgerOf(journals.records.get(id)).team.messages.length;
  });
  const numRuns = Number(process.env.RUNS ?? 60);
  await fc.assert(holds, {
    seed: Number(process.env.SEED ?? 1),
    numRuns,
    timeout: 120_000,
    endOnFailure: true,
    unbiased: true,
  });
  expect(seen.deaths).toBeGreaterThan(numRuns / 2);
  expect(seen.messages).toBeGreaterThan(numRuns * 10);
}, 0);
