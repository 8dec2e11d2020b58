import { diskStore } from '../journal/session-store.ts';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { reopenJournal } from '../work/reopen.ts';
import { readActor } from '@orca/actors';
import type { OrcaEvent } from '@orca/protocol';
import { journalPath } from '../journal/paths.ts';
import { createSession, model, openSession, replyWith, scratch } from './fixtures/model.ts';

const parse = (jsonl: string): OrcaEvent[] =>
  jsonl
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const count = (events: OrcaEvent[], wanted: string) => events.filter(({ type }) => type === wanted).length;

test('a journal cut at any record, or inside one, is ended once and resumes with every call answered', async () => {
  const { home, cwd, env } = scratch();
  const launch = { env, flags: { mode: 'suggest' as const }, attended: true, model };
  const calls = [
    { id: 'look', name: 'read_file', arguments: '{"path": "é.txt"}' },
    { id: 'ask', name: 'ask_user', arguments: '{"question": "Which?"}' },
    { id: 'plan', name: 'update_plan', arguments: '{"plan": [{"step": "Go", "status": "completed"}]}' },
  ];
  writeFileSync(`${cwd}/é.txt`, '🐋');
  replyWith(({ messages }) => (messages.some(({ role }) => role === 'assistant') ? [] : calls));
  const session = await createSession(launch, { cwd, title: 'task' });
  await session.tell({ type: 'send', text: 'task' });
  await vi.waitUntil(() => session.summary.approval, { timeout: 60_000 });
  // Together, so that the second is sure to steer this turn.
  await Promise.all([
    session.tell({ type: 'send', text: 'This one.' }),
    session.tell({ type: 'send', text: 'Also this.' }),
  ]);
  await session.settled();
  await session.close();

  const { id } = session;
  const path = journalPath(home, id);
  const whole = readFileSync(path);
  const ends = [...whole.keys()].filter((at) => whole[at] === 10).map((at) => at + 1);
  const script = vi.fn((_request) => []);
  replyWith(script);
  for (const cut of ends.flatMap((end) => [end, end + 40]).filter((cut) => cut < whole.length)) {
    writeFileSync(path, whole.subarray(0, cut));
    rmSync(path.replace('journal.jsonl', 'summary.json'), { force: true });
    const kept = parse(whole.subarray(0, cut).toString());
    const { state: ledger, interruption } = (await readActor(diskStore(home), id))!;
    expect(readFileSync(path)).toEqual(whole.subarray(0, cut));
    for (const _ of [1, 2]) await (await reopenJournal(diskStore(home), id, env)).journal.close();
    const recovered = parse(readFileSync(path, 'utf8'));
    const untimed = (events: OrcaEvent[]) =>
      JSON.stringify(events.map(({ seq, type, payload }) => [seq, type, payload]));
    expect(untimed(recovered.slice(kept.length))).toBe(untimed(interruption));
    expect(recovered.slice(0, kept.length)).toEqual(kept);
    expect(count(recovered, 'session.completed')).toBe(count(kept, 'turn.started'));
    if (ledger.turns === 0) continue;

    const asking = count(kept, 'approval.requested') > count(kept, 'approval.resolved');
    expect([ledger.state, ledger.outcome?.status]).toEqual(['blocked', asking ? 'approval_required' : 'blocked']);
    const answers = recovered.slice(kept.length).filter((event) => event.type === 'tool.call.completed');
    for (const { payload } of answers) {
      const started = kept.some((event) => event.type === 'tool.call.started' && event.payload.id === payload.id);
      expect(payload.message).toMatch(started ? /^Outcome unknown/ : /^Not started/);
    }

    const resumed = await openSession(launch, id);
    await (asking ? resumed.tell({ type: 'send', text: 'That one.' }) : resumed.tell({ type: 'resume' }));
    expect((await resumed.settled())?.status).toBe('success');
    await resumed.close();
    const messages = script.mock.lastCall?.[0].messages ?? [];
    for (const [at, message] of messages.entries()) {
      const ids = (message.role === 'assistant' && message.tool_calls?.map((call) => call.id)) || [];
      expect(messages.slice(at + 1, at + 1 + ids.length)).toMatchObject(ids.map((tool_call_id) => ({ tool_call_id })));
    }
    expect(messages.filter(({ content }) => content === 'Also this.')).toHaveLength(count(kept, 'steering.queued'));
  }
});
