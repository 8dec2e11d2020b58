// Sessions that run in the caller's process.
import { resolve } from 'node:path';
import { diskStore, type Launch, newSessionId, orcaHome, resolveNearby } from '@orca/runtime';
import { OrcaError } from '@orca/base';
import { checkOptions, checkString, environmentOf, flagsOf } from '../options.ts';
import { adaptTools } from '../tools/define.ts';
import type { Session, SessionOptions } from '../types.ts';
import { checkText, handleOf } from './handle.ts';
import { LocalDriver } from './local-driver.ts';

function launchOf(options: SessionOptions): Launch {
  const { tools, onApproval } = options;
  // Unlike the flag, this also withholds the built-in tools from a reopened session that began with them.
  const builtinTools = options.builtinTools !== false;
  const attended = onApproval !== undefined;
  return { env: environmentOf(options), flags: flagsOf(options), attended, tools: adaptTools(tools), builtinTools };
}

/** Starts a session in this process, and resolves once its first turn is under way. */
export async function startSession<Result = unknown>(
  prompt: string,
  options: SessionOptions<Result> = {},
): Promise<Session<Result>> {
  checkText(prompt);
  checkOptions('startSession', options);
  const launch = launchOf(options);
  const id = newSessionId();
  const driver = new LocalDriver(id, launch, options.onApproval);
  const origin = { cwd: resolve(options.cwd ?? '.'), title: prompt };
  await driver.host.create(
    id,
    () => [launch, origin],
    (session) => session.tell({ type: 'send', text: prompt, goal: options.goal }),
  );
  return handleOf(id, driver, options.outputSchema);
}

/** Takes up a stored session, by its id, a unique prefix or `last`, which prefers this project. Nothing runs until `send` or `resume`. */
export async function openSession<Result = unknown>(
  id: string,
  options: Omit<SessionOptions<Result>, 'cwd' | 'goal'> = {},
): Promise<Session<Result>> {
  checkString("A session's id", id);
  checkOptions('openSession', options);
  const launch = launchOf(options);
  const found = await resolveNearby(diskStore(orcaHome(launch.env)), id, { env: launch.env, anywhere: true });
  const driver = new LocalDriver(found, launch, options.onApproval);
  const session = await driver.host.withSession(
    found,
    () => launch,
    (opened) => opened,
  );
  const added = launch.tools?.find((tool) => !session.ledger.header.tools.some(({ name }) => name === tool.name));
  if (added) {
    throw new OrcaError(`Session ${session.id} began without ${added.name}, and its tools are fixed. Start a new one.`);
  }
  return handleOf(session.id, driver, options.outputSchema);
}
