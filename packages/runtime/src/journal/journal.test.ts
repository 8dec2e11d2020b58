import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, it, vi } from 'vitest';
import { JOURNAL_FORMAT, type OrcaEvent, type Payload } from '@orca/protocol';
import { type Cursor, Journal, readJournal } from '@orca/actors';
import { diskStore, sessionKind } from './session-store.ts';
import { storeContract } from './fixtures/store-contract.ts';
import { journalPath } from './paths.ts';

const folder = mkdtempSync(join(tmpdir(), 'orca-journal-'));
afterAll(() => rmSync(folder, { recursive: true }));
let journals = 0;
const store = diskStore(folder);

async function reopen(path: string) {
  const id = basename(dirname(path));
  return new Journal(sessionKind, id, await store.acquire(id, () => undefined));
}

const HEADER: Payload<'session.started'> = {
  journal_format: JOURNAL_FORMAT,
  title: '',
  cwd: '/',
  system: '',
  tools: [],
  flags: {},
  mode: 'plan',
  context_window: 4096,
  request: {
    model: 'm',
    effort: 'low',
    max_tokens: 1,
    dialect: { strict: 'off', stream: true, omit: [], reasoning_field: 'reasoning' },
  },
};

async function begin() {
  const id = String(journals++);
  const path = journalPath(folder, id);
  const journal = new Journal(sessionKind, id, await store.create(id));
  return { path, journal, header: journal.append('session.started', HEADER) };
}

async function written(...texts: string[]) {
  const { path, journal, header } = await begin();
  const events = [header, ...texts.map((text) => journal.append('steering.queued', { text }))];
  await journal.close();
  return { path, events };
}

async function read(path: string, from?: Cursor) {
  const events: OrcaEvent[] = [];
  const cursor = await readJournal(sessionKind, path, (event) => void events.push(event), from);
  return { events, cursor };
}

it('gives back any text, however long and whatever it holds', async () => {
  const awkward = fc.constantFrom('\n', '\r\n', '\u2028', '\0', '\ud83d', '"\\', '😀'.repeat(70_000));
  const text = fc.array(fc.oneof(fc.string({ unit: 'binary' }), awkward), { maxLength: 4 }).map((all) => all.join(''));
  await fc.assert(
    fc.asyncProperty(fc.array(text, { maxLength: 5 }), async (texts) => {
      const { path, events } = await written(...texts);
      expect((await read(path)).events).toEqual(events);
    }),
    { seed: 1, numRuns: 50 },
  );
});

it('keeps every whole record and goes on, at whichever byte the file was torn', async () => {
  const { path, events } = await written('é', '😀\n');
  const bytes = readFileSync(path);
  for (let size = bytes.indexOf('\n') + 1; size <= bytes.length; size++) {
    const left = bytes.subarray(0, size);
    const whole = events.slice(0, left.filter((byte) => byte === 10).length);
    writeFileSync(path, left);
    const journal = await reopen(path);
    const next = journal.append('steering.queued', { text: 'next' });
    await journal.close();
    expect((await read(path)).events).toEqual([...whole, next]);
  }
});

it('lets a reader go on from where a half-written record stopped it', async () => {
  const { path, events } = await written('a', 'b');
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.subarray(0, -5));
  const { cursor } = await read(path);
  writeFileSync(path, bytes);
  expect((await read(path, cursor)).events).toEqual(events.slice(2));
});

it('reads a file that an editor saved with a BOM, CRLF and blank lines', async () => {
  const { path, events } = await written('a');
  writeFileSync(path, `\ufeff\r\n${readFileSync(path, 'utf8').replaceAll('\n', '\r\n\r\n')}`);
  expect((await read(path)).events).toEqual(events);
});

it.each<[string, (text: string) => string, RegExp]>([
  ['broken JSON', (text) => text.replace('"a"', '"a'), /line 2: it is not JSON/],
  ['a record that is no object', (text) => text.replace('\n', '\nnull\n'), /line 2/],
  ['a wrong payload', (text) => text.replace('"b"', '7'), /line 3: text/],
  [
    'an unknown type that is required',
    (text) => text.replace('"steering.queued"', '"constructor","required":true'),
    /needs its "constructor" record, from a newer Orca/,
  ],
  ['records out of order', (text) => text.replace('"seq":3', '"seq":2'), /line 3: record 2 follows record 2/],
  ['a missing header', (text) => text.replace(/.*\n/, ''), /line 1: session.started must come first/],
  [
    'a format that is no number',
    (text) => text.replace(/"journal_format":\d+/, '"journal_format":{"toString":1}'),
    /line 1/,
  ],
  ['a newer format', (text) => text.replace(/"journal_format":\d+/, '"journal_format":999'), /format 999.*Upgrade/],
])('reports %s and leaves the file alone', async (_, damage, message) => {
  const { path } = await written('a', 'b');
  const damaged = `${damage(readFileSync(path, 'utf8'))}{"torn`;
  writeFileSync(path, damaged);
  await expect(reopen(path)).rejects.toThrow(message);
  expect(readFileSync(path, 'utf8')).toBe(damaged);
});

storeContract('the disk', () => {
  const home = mkdtempSync(join(folder, 'home-'));
  return [diskStore(home), diskStore(home)];
});

it('announces events in order once they are written, never writes deltas, and reports a faulty listener', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockReturnValue();
  const { path, journal } = await begin();
  const heard: [number, boolean][] = [];
  journal.events.on('event', () => expect.unreachable());
  journal.events.on('event', ({ seq }) => heard.push([seq, readFileSync(path, 'utf8').includes(`"seq":${seq},`)]));
  journal.append('assistant.message.delta', { text: 'live' });
  journal.append('steering.queued', { text: 'kept' });
  await journal.close();
  expect(warn.mock.calls).toMatchObject([[expect.stringContaining('A listener failed on session.started'), {}]]);
  expect(heard).toEqual([
    [1, true],
    [2, false],
    [3, true],
  ]);
});
