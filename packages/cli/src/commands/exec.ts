import { realpath } from 'node:fs/promises';
import { type Approval, EXIT_CODES, inert, type Outcome } from '@orca/protocol';
import {
  checkPrompt,
  type Launch,
  diskStore,
  SessionHost,
  newSessionId,
  lastSessionIn,
  orcaHome,
  resolveNearby,
  type Session,
} from '@orca/runtime';
import { OrcaError } from '@orca/base';
import { cwdOf, flagsOf, type SessionOptions } from '../options.ts';
import { Narrator, oneLine } from '../output/narrator.ts';
import { ask, canAsk, notify, print, printJson, say } from '../output/terminal.ts';
import { readPrompt } from '../input.ts';
import { interruption } from '../signals.ts';

interface ExecOptions extends SessionOptions {
  resume?: string;
  continue?: boolean;
  outputSchema?: string;
  keepServices?: boolean;
  /** `quiet` leaves stdout to the caller. */
  outputFormat: 'text' | 'jsonl' | 'quiet';
}

export async function exec(words: string[], options: ExecOptions): Promise<number> {
  const { outputSchema: file, keepServices } = options;
  const output_schema = file === undefined ? undefined : (await import('@orca/runtime/roles')).readOutputSchema(file);
  const launch: Launch = {
    env: process.env,
    flags: { ...flagsOf(options), output_schema },
    attended: canAsk(),
    keepServices,
  };
  const id = await sessionToResume(options);
  const prompt = await readPrompt(words.length === 0 && !process.stdin.isTTY ? ['-'] : words);
  if (options.goal && !prompt.trim()) throw new OrcaError('--goal needs a prompt, which states the goal.');
  if (!id && !prompt.trim()) throw new OrcaError('Give a prompt, as in: orca exec "fix the failing test"');
  if (prompt.trim()) checkPrompt(prompt);

  const session = await loadSession(launch, id, { cwd: cwdOf(options), title: prompt });
  const outcome = await runTurn(session, prompt, options);
  if (outcome.status !== 'success' && options.outputFormat === 'text') {
    const { id, ledger } = session;
    const how =
      ledger.approval?.kind === 'question'
        ? ' "your answer"'
        : ledger.approval
          ? ` on a terminal, or orca approve ${id}`
          : '';
    notify(`  to go on: orca exec --resume ${id}${how}`, 'dim');
  }
  return EXIT_CODES[outcome.status];
}

async function sessionToResume(options: ExecOptions): Promise<string | undefined> {
  const store = diskStore(orcaHome(process.env));
  if (options.resume !== undefined && options.continue) throw new OrcaError('Use --resume or --continue, not both.');
  if (options.continue) return lastSessionIn(store, await realpath(cwdOf(options)).catch(() => cwdOf(options)));
  if (options.resume !== undefined && options.cwd)
    throw new OrcaError('A session keeps its folder, so --cwd cannot go with --resume.');
  const { resume } = options;
  if (resume?.includes('/')) return (await import('../client.ts')).withSession(resume, async (_, id) => id);
  return resume === undefined ? undefined : resolveNearby(store, resume, { env: process.env });
}

/** Opens the session `id` in this process, or starts one. */
export function loadSession(
  launch: Launch,
  id: string | undefined,
  origin: { cwd: string; title: string },
): Promise<Session> {
  const host = new SessionHost(diskStore(orcaHome(launch.env)), () => true);
  const same = (session: Session): Session => session;
  return id ? host.withSession(id, () => launch, same) : host.create(newSessionId(), () => [launch, origin], same);
}

/** Hosts one turn in this process, shows it, and closes the session. */
export async function runTurn(
  session: Session,
  prompt: string,
  { outputFormat, goal }: Pick<ExecOptions, 'outputFormat' | 'goal'>,
): Promise<Outcome> {
  const narrator = new Narrator();
  const ended = new AbortController();
  session.subscribe((event) => {
    // The outcome is the last line of JSON, so what SessionEnd hooks then report goes to stderr.
    const asJson = outputFormat === 'jsonl' && !ended.signal.aborted;
    if (asJson) printJson(event);
    if (!asJson || (event.type === 'approval.requested' && canAsk())) print(process.stderr, narrator.lines(event));
    if (event.type === 'approval.requested' && canAsk()) void answer(session, event.payload, ended.signal);
  });

  interruption().addEventListener('abort', () => void session.stop());

  try {
    await session.tell(prompt.trim() ? { type: 'send', text: prompt, goal } : { type: 'resume' });
    const outcome = (await session.settled()) as Outcome;
    if (outputFormat !== 'jsonl') {
      // An error is not a result, so a script that captures stdout never mistakes one for an answer.
      const isAnswer = outcome.status !== 'failed' && outcome.status !== 'cancelled' && !session.ledger.submission;
      if (outcome.result === undefined) (isAnswer ? say : notify)(outcome.report);
      else if (outputFormat === 'text') printJson(outcome.result);
      print(process.stderr, narrator.evidence(outcome, session.ledger.plan));
    }
    return outcome;
  } finally {
    ended.abort();
    await session.close();
  }
}

async function answer(session: Session, { id, kind, always }: Approval, signal: AbortSignal): Promise<void> {
  const options = `[y]es once, ${always.length ? `[a]lways for ${always.join(' and ')}, ` : ''}[n]o, or type why not: `;
  let text: string | undefined = '';
  const notOffered = (word = ''): boolean => kind === 'approval' && always.length === 0 && /^a(lways)?$/i.test(word);
  while (text === '' || notOffered(text))
    text = await ask(kind === 'question' ? 'Your answer: ' : `Allow? ${inert(oneLine(options))}`, signal);
  if (text === undefined) return session.stop();

  const word = text.toLowerCase();
  const decision = /^y(es)?$/.test(word) ? 'once' : /^a(lways)?$/.test(word) ? 'always' : 'deny';
  const reason = decision === 'deny' && !/^no?$/.test(word) ? text : undefined;
  // The turn may have been cancelled while the user typed.
  await session
    .tell({
      type: 'answer',
      answer: kind === 'question' ? { id, decision: 'answer', text } : { id, decision, text: reason },
    })
    .catch(() => undefined);
}
