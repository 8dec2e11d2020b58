import { OrcaError } from '@orca/base';
import { type Address, type Client, isUnreported, markReported } from '@orca/fleet/client';
import { type BatchSummary, describeHold, EXIT_CODES, isBusy, isEndpointHold, type Summary } from '@orca/protocol';
import { withClient } from '../client.ts';
import { TIMED_OUT } from '../options.ts';
import { batchReport } from '../output/batch-report.ts';
import { approvalLines } from '../output/narrator.ts';
import { reportLines } from '../output/report.ts';
import { notify, print, printJson, say } from '../output/terminal.ts';
import { warnIfBacklogChanged } from './update-batch.ts';
import { racesWon } from './steer.ts';

const MAX_TIMEOUT_SECONDS = 2_000_000;

type Awaited = Summary | BatchSummary;

export function wait(
  given: string[],
  { timeout, json, any }: { timeout?: number; json?: boolean; any?: boolean },
): Promise<number> {
  if (timeout && timeout > MAX_TIMEOUT_SECONDS)
    throw new OrcaError(`--timeout may be at most ${MAX_TIMEOUT_SECONDS} seconds.`);
  return withClient(async (client) => {
    const deadline = timeout ? AbortSignal.timeout(Math.ceil(timeout * 1000)) : undefined;
    // A task's next session may be yet to start, and its work has yet to land when that has ended.
    for (const each of given) {
      const named = await client.namedTask(each);
      if (named) await client.batches.waitForTask(named.batch, named.task.name, deadline);
      if (named && deadline?.aborted) return TIMED_OUT;
    }
    const addresses = await (given.length > 0 ? client.findAll(given, { anywhere: true }) : unreported(client));
    const all = await untilRest(client, addresses, deadline, any);
    for (const each of all) if (!isSession(each)) await warnIfBacklogChanged(client, each);
    // One at a time, so that a loop sees each once, with its own exit code.
    const ready = all.filter((each) => exitCode(each) !== TIMED_OUT);
    const first = ready.find((each) => !needsUser(each)) ?? ready[0];
    const shown = any && first ? [first] : all;
    if (json) printJson(shown, 2);
    else if (all.length === 0) notify('No session is in a turn.');
    else shown.forEach(describe);
    // Once a race has a winner, its attempts affect the exit code only if they were named.
    const won = racesWon(all.filter(isSession));
    const codes = shown
      .filter((each) => given.length > 0 || !isSession(each) || !each.race || !won.has(each.race))
      .map(exitCode);
    // The timeout's exit code hides the others, so leave everything unreported for the next `wait`.
    if (codes.includes(TIMED_OUT)) return TIMED_OUT;
    for (const each of shown) if (!needsUser(each)) await markReported(client.home, each.id);
    return codes.find(Boolean) ?? 0;
  });
}

/** Oldest first. A batch speaks for the turns that it started. */
async function unreported(client: Client): Promise<Address[]> {
  const [{ batches }, { sessions }] = await Promise.all([client.batches.list(), client.list()]);
  const atWork = (each: Awaited): boolean =>
    isSession(each) ? isBusy(each) && !each.batch : each.status === 'running';
  return [...sessions.filter(({ parent_id }) => !parent_id), ...batches]
    .filter((each) => atWork(each) || isUnreported(client.home, each.id))
    .map((each): Address => ({ id: each.id, kind: isSession(each) ? 'session' : 'batch' }))
    .reverse();
}

async function untilRest(
  client: Client,
  addresses: Address[],
  deadline?: AbortSignal,
  any?: boolean,
): Promise<Awaited[]> {
  const stop = new AbortController();
  deadline?.addEventListener('abort', () => stop.abort());
  const idsOf = (kind: Address['kind']): string[] => addresses.filter((each) => each.kind === kind).map(({ id }) => id);
  const waits: Promise<Awaited | Awaited[]>[] = idsOf('batch').map((id) => client.batches.wait(id, stop.signal));
  if (waits.length < addresses.length)
    waits.push(client.wait(idsOf('session'), stop.signal, { any, onChange: holdReporter() }));
  if (any)
    for (const each of waits)
      each.then(
        () => stop.abort(),
        () => undefined,
      );
  try {
    return (await Promise.all(waits)).flat();
  } finally {
    stop.abort();
  }
}

/** Says once why sessions are held, since an empty balance would otherwise look like a hang. */
function holdReporter(): (sessions: Summary[]) => void {
  const said = new Set<string>();
  return (sessions) => {
    for (const { id, hold } of sessions) {
      if (!hold || !isEndpointHold(hold) || said.has(hold.reason)) continue;
      said.add(hold.reason);
      notify(`Session ${id} is ${describeHold(hold)}`, 'yellow');
    }
  };
}

function isSession(awaited: Awaited): awaited is Summary {
  return !('tasks' in awaited);
}

function needsUser(awaited: Awaited): boolean {
  return isSession(awaited) ? Boolean(awaited.approval) : awaited.status === 'approval_required';
}

function exitCode(awaited: Awaited): number {
  if (needsUser(awaited)) return EXIT_CODES.approval_required;
  if (awaited.status === 'running' || (isSession(awaited) && isBusy(awaited))) return TIMED_OUT;
  return EXIT_CODES[awaited.status ?? 'success'];
}

function describe(awaited: Awaited): void {
  if (!isSession(awaited)) return print(process.stdout, batchReport(awaited, process.stdout.columns));
  const { id, title, state, status, approval, activity, report } = awaited;
  say(`${id}  ${(approval ? 'approval_required' : (status ?? state)).padEnd(19)}  ${title}`);
  if (status && status !== 'success' && !approval && !report?.includes(activity)) notify(`  ${activity}`, 'dim');
  if (!approval) return print(process.stderr, reportLines(awaited));
  const how = approval.kind === 'question' ? `orca send ${id} ANSWER` : `orca approve ${id}, or orca deny ${id} REASON`;
  print(process.stderr, [...approvalLines(approval), [`  ${how}`, 'dim']]);
}
