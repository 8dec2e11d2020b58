// Plays one recording to a real session. Its model gives the recorded calls, and its tools the recorded results.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Flags, OrcaEvent, Status } from '@orca/protocol';
import { diskStore, type Model, type Tool } from '@orca/runtime';
import { createSession } from '../../../runtime/src/session/open.ts';
import type { Scope } from '../../../runtime/src/session/scope.ts';
import { builtinTools, failure, updateGoal, updatePlan } from '../../../tools/src/index.ts';
import type { RecordedCall, Recording } from './recordings.ts';

export interface ReplaySettings {
  flags: Flags;
  /** The text of config.toml. */
  config: string;
}

export interface Replayed {
  /** What the model was told of each call that did not run. */
  refusals: string[];
  /** The guards that sent the model's answer back. */
  challenges: string[];
  status: Status;
  /** Why the turn did not succeed. */
  reason?: string;
  /** A guard ended the turn while the recording still had calls. */
  stoppedEarly: boolean;
}

/** What Orca knows of a tool, without the means to run it. One that is not built in takes any arguments. */
function describeTool(name: string): Omit<Tool, 'run'> {
  const known = builtinTools.find((tool) => tool.name === name);
  return {
    name,
    summary: name,
    description: name,
    parameters: known?.parameters ?? { type: 'object' },
    validate: (args) => known?.validate(args) ?? [],
    access: (args) => known?.access(args) ?? { kind: 'foreign', subject: '', readOnly: false, trusted: true },
  };
}

export async function replay(recording: Recording, settings: ReplaySettings): Promise<Replayed> {
  const home = mkdtempSync(join(tmpdir(), 'orca-replay-'));
  try {
    return await replayIn(home, recording, settings);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

async function replayIn(home: string, recording: Recording, { flags, config }: ReplaySettings): Promise<Replayed> {
  const { prompt, workspace, steps, answer = 'Done.' } = recording;
  /** The calls that have not started, by id. */
  const waiting = new Map<string, RecordedCall>();
  const unanswered: RecordedCall[] = [];
  const changes: RecordedCall['changed'] = [];
  const refusals: string[] = [];
  const challenges: string[] = [];
  let played = 0;
  let answered = false;

  // The recorded model never saw Orca's messages, so it goes on as it did, and repeats an answer that is sent back.
  const model: Model = async () => {
    const step = session.ledger.turn.ending ? undefined : steps[played];
    if (step) played++;
    else answered = true;
    const calls = (step ?? []).map((call, at) => {
      const id = `call_${played}_${at}`;
      waiting.set(id, call);
      return { id, name: call.name, arguments: JSON.stringify(call.arguments) };
    });
    const said = { reasoning: '', reasoning_field: 'reasoning_content', text: step ? '' : answer } as const;
    return { reply: { ...said, calls, finish_reason: step ? 'tool_calls' : 'stop', usage: null } };
  };

  const names = new Set(steps.flat().map(({ name }) => name));
  for (const { name } of [updatePlan, updateGoal]) names.delete(name);
  const tools = [...names].map((name): Tool => {
    const run: Tool['run'] = async () => {
      // The start of a call that only reads is not flushed before it runs, so the listener below has yet to hear of it.
      await journal.flush();
      return unanswered.shift()?.result ?? failure('No result was recorded.');
    };
    return { ...describeTool(name), run };
  });

  const cwd = join(home, 'empty');
  mkdirSync(cwd);
  writeFileSync(join(home, 'config.toml'), config);
  const env = { HOME: home, ORCA_HOME: home, ORCA_API_KEY: 'no-request-is-sent', ORCA_BASE_URL: 'http://127.0.0.1:9' };
  // Without the built-in tools, the session has nothing that could run a command or write a file.
  const launch = { env, flags, model, tools, builtinTools: false, attended: false, store: diskStore(home) };
  const session = await createSession(launch, { cwd, title: 'replay' });

  // The recording stands in for the workspace: it says where commands ran, and what they changed.
  const { site, files, journal, record } = session.open as Scope;
  site.commandFolder = async () => workspace;
  files.trackChanges = async (work) => {
    const result = await work();
    for (const change of changes.splice(0)) record('workspace.changed', change);
    return result;
  };

  session.subscribe(({ type, payload }: OrcaEvent) => {
    if (type === 'guardrail.tripped' && answered && !payload.ends) challenges.push(payload.code);
    if (type === 'tool.call.completed' && waiting.has(payload.id)) refusals.push(payload.message);
    const call = type === 'tool.call.started' && waiting.get(payload.id);
    if (!call) return;
    waiting.delete(payload.id);
    if (names.has(call.name)) unanswered.push(call);
    changes.push(...call.changed);
  });
  try {
    await session.tell({ type: 'send', text: prompt.trim() || 'Go on.' });
    const { status = 'failed', reason } = (await session.settled()) ?? {};
    return { refusals, challenges, status, reason, stoppedEarly: played < steps.length };
  } finally {
    await session.close();
  }
}
