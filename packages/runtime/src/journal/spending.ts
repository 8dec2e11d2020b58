// What one session has spent: read from its journal, and kept as a receipt once that is removed.
import { mkdir, readdir } from 'node:fs/promises';
import { readJson, writePrivate } from '@orca/base/files';
import * as z from 'zod';
import { statePath } from '../config/home.ts';
import { readJournal } from '@orca/actors';
import { ifMissing, messageOf } from '@orca/base';
import { addUsage, foldSnapshot, noUsage, type OrcaEvent, type SessionSnapshot } from '@orca/protocol';
import { sessionKind } from './session-store.ts';
import { journalPath } from './paths.ts';

const tallySchema = z.object({
  cost_usd: z.number(),
  steps: z.number(),
  prompt_tokens: z.number(),
  cache_hit_tokens: z.number(),
  completion_tokens: z.number(),
  reasoning_tokens: z.number(),
  calls: z.number(),
  repaired_calls: z.number(),
});
const spendingSchema = z.object({
  /** Where the session worked, and the user's folder that this stands for. */
  folder: z.string(),
  project: z.string(),
  /** One for each local day and model. */
  rows: z.array(
    z.object({ day: z.string(), model: z.string(), tally: tallySchema, repairs: z.record(z.string(), z.number()) }),
  ),
});
export type Tally = z.output<typeof tallySchema>;
type Spending = z.output<typeof spendingSchema>;

export function noTally(): Tally {
  return { cost_usd: 0, steps: 0, ...noUsage(), calls: 0, repaired_calls: 0 };
}

export function localDay(ms: number): string {
  return new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** What one record adds. `child.spent` adds nothing, since the child's own journal has it. */
function spentBy(event: OrcaEvent, snapshot: SessionSnapshot): Partial<Tally> | undefined {
  const { type, payload } = event;
  if (type === 'child.spent' || snapshot.isCopied(event)) return undefined;
  if (type === 'tool.call.requested') return { calls: 1, repaired_calls: Number(payload.repairs.length > 0) };
  const { usage, costUsd: cost_usd } = snapshot.chargeOf(event) ?? {};
  return usage || cost_usd ? { ...usage, cost_usd, steps: Number(type === 'step.completed') } : undefined;
}

export async function readSpending(home: string, id: string, problems: string[] = []): Promise<Spending> {
  const spending: Spending = { folder: '', project: '', rows: [] };
  let snapshot: SessionSnapshot | undefined;
  await readJournal(sessionKind, journalPath(home, id), (event) => {
    const { type, payload, timestamp_ms } = event;
    if (type === 'session.started') {
      spending.folder = payload.cwd;
      spending.project = payload.worktree?.source ?? payload.cwd;
    }
    snapshot = foldSnapshot(snapshot, event);
    const { model } = snapshot.setup.request;
    const spent = spentBy(event, snapshot);
    if (!spent) return;
    const day = localDay(timestamp_ms);
    let row = spending.rows.findLast((each) => each.day === day && each.model === model);
    if (!row) spending.rows.push((row = { day, model, tally: noTally(), repairs: {} }));
    addUsage(row.tally, spent as Tally);
    if (type === 'tool.call.requested')
      for (const name of payload.repairs) row.repairs[name] = (row.repairs[name] ?? 0) + 1;
  })
    .catch(ifMissing)
    .catch((error: unknown) => problems.push(`${messageOf(error)} It is counted up to there.`));
  return spending;
}

export async function keepReceipt(home: string, id: string, spending: Spending): Promise<void> {
  if (spending.rows.length === 0) return;
  await mkdir(statePath(home, 'usage'), { recursive: true, mode: 0o700 });
  await writePrivate(statePath(home, 'usage', `${id}.json`), JSON.stringify(spending));
}

/** By session id. */
export async function readReceipts(home: string, problems: string[]): Promise<Map<string, Spending>> {
  const receipts = new Map<string, Spending>();
  const names = (await readdir(statePath(home, 'usage')).catch(ifMissing)) ?? [];
  for (const name of names.filter((each) => each.endsWith('.json'))) {
    const path = statePath(home, 'usage', name);
    const receipt = await readJson(path, spendingSchema).catch(() => undefined);
    if (receipt) receipts.set(name.slice(0, -'.json'.length), receipt);
    else problems.push(`${path} cannot be read, so it is not counted.`);
  }
  return receipts;
}
