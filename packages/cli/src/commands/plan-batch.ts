// `orca batch --plan`: the planner writes a backlog for the user to edit. Nothing is started.
import { accessSync, constants, existsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, OrcaError, plural } from '@orca/base';
import { formatPlan, PLAN_SCHEMA, type Plan } from '@orca/fleet/plan';
import { EXIT_CODES } from '@orca/protocol';
import { checkPrompt } from '@orca/runtime';
import { cwdOf, flagsOf, type SessionOptions } from '../options.ts';
import { notify, say } from '../output/terminal.ts';
import { loadSession, runTurn } from './exec.ts';

const MAX_TRIES = 3;

function freeName(): string {
  let name = 'backlog.md';
  for (let number = 2; existsSync(name); number++) name = `backlog-${number}.md`;
  return name;
}

/** Before anything is spent. */
function checkWritable(file: string): void {
  if (existsSync(file)) throw new OrcaError(`${file} already exists. Name a new file for the plan.`);
  try {
    accessSync(dirname(file), constants.W_OK);
  } catch {
    throw new OrcaError(`Cannot write the plan in ${dirname(file)}. Name a file in a folder that you can write.`);
  }
}

function deliver(text: string, file: string, tasks: number): number {
  try {
    if (file !== '-') writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    say(text.trimEnd());
    throw new OrcaError(`The plan is above, since ${file} could not be written: ${messageOf(error)}`);
  }
  say(file === '-' ? text.trimEnd() : file);
  const next = file === '-' ? '' : ` Read and edit it, then: orca batch ${file}`;
  notify(`Planned ${plural(tasks, 'task')}, and started nothing.${next}`);
  return 0;
}

export async function planBatch(goal: string, given: string | undefined, options: SessionOptions): Promise<number> {
  checkPrompt(goal);
  const file = given ?? freeName();
  if (file !== '-') checkWritable(file);
  // The verifier and the review are for the tasks, and the plan changes nothing that they could judge.
  const flags = {
    ...flagsOf({ ...options, verifier: undefined, review: undefined, team: undefined }),
    agent: options.agent ?? 'planner',
    mode: 'plan',
    output_schema: PLAN_SCHEMA,
  } as const;
  const launch = { env: process.env, flags, attended: false };
  let prompt = `Plan this as tasks for workers who each have their own copy of the project:\n\n${goal}`;
  let id: string | undefined;
  for (let tries = 1; ; tries++) {
    const session = await loadSession(launch, id, { cwd: cwdOf(options), title: `Plan: ${goal}` });
    id = session.id;
    const { status, result } = await runTurn(session, prompt, { outputFormat: 'quiet' });
    if (status !== 'success') return EXIT_CODES[status];
    let text: string;
    try {
      text = formatPlan(result as Plan);
    } catch (error) {
      if (!(error instanceof OrcaError)) throw error;
      if (tries === MAX_TRIES) throw new OrcaError(`The plan cannot be used. ${error.message} See: orca logs ${id}`);
      prompt = `That plan cannot be used. ${error.message} Submit all of it again.`;
      continue;
    }
    return deliver(text, file, (result as Plan).tasks.length);
  }
}
