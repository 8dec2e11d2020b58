import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Command, type OrcaEvent, toMessage } from '@orca/protocol';
import { expect, it, onTestFinished } from 'vitest';
import { GitStore } from './git-store.ts';
import { Fenced } from './lease.ts';
import { inboxRefs, journalRef } from './refs.ts';
import { GitRemote } from './remote.ts';

const ID = '0123456789';

function stores(): [GitStore, GitStore] {
  const root = mkdtempSync(join(tmpdir(), 'orca-store-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const [url, env] = [join(root, 'remote.git'), { PATH: process.env.PATH, HOME: root }];
  execFileSync('git', ['init', '-q', '--bare', url], { env });
  const open = (name: string) => new GitStore(new GitRemote(url, join(root, name), env), name);
  return [open('one'), open('two')];
}

const inboxOf = async (store: GitStore) => (await store.look(ID))!.inbox.map(({ message }) => message);

it('carries a journal to another machine, and replays it from a cursor', async () => {
  const [one, two] = stores();
  const fixture = join(import.meta.dirname, '../../../cli/e2e/fixtures/journal-v1.jsonl');
  const records: OrcaEvent[] = readFileSync(fixture, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const [lease, read] = [one.draft(ID), [] as OrcaEvent[]];
  let cursor;
  for (const part of [records.slice(0, 3), records.slice(3)]) {
    lease.keep(part);
    await lease.push();
    await two.look(ID);
    cursor = await two.replay(ID, (event) => read.push(event), cursor);
  }
  expect(read).toEqual(records);
});

it("keeps a message's id and sender, and drops its base URL", async () => {
  const [one, two] = stores();
  const flags = { mode: 'plan', base_url: 'http://127.0.0.1:1' } as const;
  const post = toMessage({ type: 'send', text: 'Go', flags }, { kind: 'machine', id: 'batch' });
  await one.draft(ID).push({ post });
  expect(await inboxOf(two)).toEqual([{ ...post, flags: { mode: 'plan' } }]);
});

it.each<Command>([{ type: 'undo' }, { type: 'send', text: 'Look', attachments: [{ image: 'a.png' }] }])(
  'refuses an inbox that holds %j',
  async (command) => {
    const [one, two] = stores();
    await one.draft(ID).push({ post: toMessage(command) });
    await expect(two.look(ID)).rejects.toThrow('is damaged, or is from a newer Orca');
  },
);

it("reads the commands that Orca 0.1 left queued or unread as the user's messages", async () => {
  const [{ remote }, two] = stores();
  const send = { method: 'send', flags: { mode: 'plan' }, text: 'Go', goal: true };
  const answer = { method: 'answer', flags: {}, answer: { id: 'a1', decision: 'once' } };
  const queued = [
    send,
    answer,
    ...['resume', 'configure', 'compact', 'cancel'].map((method) => ({ method, flags: {} })),
  ];
  const state = { format: 1, holder: null, stopped: { status: 'cancelled', message: 'Cancelled.', unread: [send] } };
  const refspecs = [`${await remote.write(`${JSON.stringify(state)}\n`)}:${journalRef(ID)}`];
  for (const [at, command] of queued.entries())
    refspecs.push(`${await remote.write(JSON.stringify(command))}:${inboxRefs(ID)}${at}`);
  await remote.push(refspecs, {});

  const fetched = (await two.look(ID))!;
  const messages = [...fetched.state.stopped!.unread, ...fetched.inbox.map(({ message }) => message)];
  const [id, sender] = [expect.any(String), { kind: 'user' }];
  expect(messages).toEqual([send, ...queued].map(({ method, ...fields }) => ({ ...fields, type: method, id, sender })));
  expect(new Set(messages.map((message) => message.id)).size).toBe(messages.length);
  await two.claim(ID, fetched);
  expect((await two.look(ID))!.state.stopped).toEqual(fetched.state.stopped);
});

it('refuses all of a push by a writer whose session was claimed', async () => {
  const [one, two] = stores();
  const stale = one.draft(ID);
  await stale.push();
  await two.post(ID, toMessage({ type: 'resume' }));
  const fetched = (await two.look(ID))!;
  await two.claim(ID, fetched);
  const before = await two.remote.list('refs/*');
  const work = { commit: await one.remote.write('work'), objects: '', diff: { files: 0, added: 0, removed: 0 } };
  await expect(stale.push({ work, read: fetched.inbox })).rejects.toThrow(Fenced);
  await expect(stale.release()).rejects.toThrow(Fenced);
  expect(await two.remote.list('refs/*')).toEqual(before);
});

it('lets exactly one of two claims win', async () => {
  const both = stores();
  await both[0].draft(ID).release();
  for (let round = 0; round < 5; round++) {
    const seen = await Promise.all(both.map((store) => store.look(ID)));
    const claims = await Promise.allSettled(both.map((store, at) => store.claim(ID, seen[at]!)));
    expect(claims.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  }
});
