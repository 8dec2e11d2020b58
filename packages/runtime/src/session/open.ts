// Starting and reopening sessions.
import { start } from '@orca/actors';
import { initialDialect } from '@orca/provider';
import { requireKey } from '../config/load.ts';
import { OrcaError } from '@orca/base';
import { answerRoom } from '../guardrails/context.ts';
import { type Flags, type Header, JOURNAL_FORMAT } from '@orca/protocol';
import { newSessionId } from '../journal/paths.ts';
import type { SessionStore } from '../journal/session-store.ts';
import { delegateTask, delegatingTo } from '../tools/delegate-task.ts';
import { gatherToolkit } from '../tools/toolkit.ts';
import { delegate, inherit, runToEnd } from './children.ts';
import { reopenFolder, workingFolder } from '../site/folder.ts';
import { checkFixedFlags, configure } from './configure.ts';
import { prefixOf } from './prompt.ts';
import { reopenJournal } from '../work/reopen.ts';
import { createScope, type HostedLaunch, type Parts, settingsFor } from './assemble.ts';
import type { ChildTask, Parent, RunChild } from './scope.ts';
import { redact } from '../config/secrets.ts';
import { Session } from './session.ts';

export interface Origin extends Pick<Header, 'title' | 'cwd' | 'worktree' | 'race' | 'batch' | 'carried_over'> {
  id?: string;
}

export function titleOf(prompt: string): string {
  const [line = ''] = prompt.trim().slice(0, 400).split('\n', 1);
  const characters = Array.from(line.trim().toWellFormed());
  return characters.length > 80 ? `${characters.slice(0, 79).join('')}…` : characters.join('');
}

export async function createSession(launch: HostedLaunch, origin: Origin): Promise<Session> {
  const { env, flags } = launch;
  const cwd = await workingFolder(origin.cwd);
  // Trust, and so the project's config, belongs to the user's checkout and not to a worktree of it.
  const loaded = await settingsFor(launch, { cwd: origin.worktree?.source ?? cwd, env, flags });
  const { settings } = loaded;
  requireKey(settings, env);
  settings.keys?.surveyFor(origin.title);
  const toolkit = await gatherToolkit(launch, settings, cwd, undefined, origin.worktree?.source);
  const { role: agent } = toolkit;
  const role = agent && {
    name: agent.name,
    prompt: agent.prompt,
    read_only: agent.read_only,
    max_steps: agent.max_steps,
  };
  const { system, tools } = await prefixOf(toolkit, flags, role);
  const header: Header = {
    journal_format: JOURNAL_FORMAT,
    title: titleOf(redact(origin.title, settings.keys)),
    cwd,
    worktree: origin.worktree,
    race: origin.race,
    batch: origin.batch,
    carried_over: origin.carried_over,
    mode: settings.mode,
    endpoint: settings.base_url,
    flags: {
      ...flags,
      ...(settings.profile && { profile: settings.profile }),
      ...(toolkit.toolset && { toolset: toolkit.toolset }),
    },
    context_window: settings.context_window,
    request: {
      model: (flags.model ? undefined : agent?.model) ?? settings.model,
      effort: flags.effort ?? agent?.effort ?? settings.reasoning_effort,
      max_tokens: answerRoom(settings.max_tokens, settings.context_window),
      dialect: initialDialect(settings.strict_tools, settings.base_url, tools),
    },
    role,
    system,
    tools,
  };
  const id = origin.id ?? newSessionId();
  try {
    const started = await startJournal(launch.store, id, redact(header, settings.keys));
    return assemble({ id, launch, loaded, toolkit, ...started });
  } catch (error) {
    await toolkit.close();
    throw error;
  }
}

export async function openSession(launch: HostedLaunch, id: string): Promise<Session> {
  const { env, flags } = launch;
  const { journal, ledger } = await reopenJournal(launch.store, id, env, undefined, launch.remote?.takeOver);
  try {
    const { header, setup } = ledger;
    if (header.parent_id) {
      throw new OrcaError(`Session ${id} is a child of ${header.parent_id}. Prompt that one instead.`);
    }
    const { cwd, worktree } = await reopenFolder(id, header, env);
    // A configured address that has never answered may be a slip, which the user has since put right.
    const endpoint = (ledger.steps > 0 ? setup.endpoint : undefined) ?? setup.flags.base_url;
    const source = worktree?.source ?? cwd;
    const loaded = await settingsFor(launch, { cwd: source, env, flags, remembered: setup.flags, endpoint });
    checkFixedFlags(header, flags);
    const toolkit = await gatherToolkit(
      { ...launch, flags: header.flags },
      loaded.settings,
      cwd,
      header.tools,
      worktree?.source,
    );
    return assemble({ id, launch, loaded, toolkit, journal, ledger, worktree }, flags);
  } catch (error) {
    await journal.close();
    throw error;
  }
}

async function createChild(parts: Parts, lineage: Parts['lineage'], task: ChildTask): Promise<Session> {
  const { launch, loaded } = parts;
  const { header, toolkit } = await inherit(parts.ledger, parts.toolkit, task);
  const id = newSessionId();
  const own = { ...header, title: titleOf(task.prompt), parent_id: parts.id };
  const child = assemble({
    id,
    lineage,
    launch: { ...launch, gate: launch.gate?.forChild() },
    loaded: { ...loaded, warnings: [] },
    toolkit,
    ...(await startJournal(launch.store, id, redact(own, loaded.settings.keys))),
  });
  launch.onChild?.(child);
  return child;
}

async function startJournal(
  store: SessionStore,
  id: string,
  header: Header,
): Promise<Pick<Parts, 'journal' | 'ledger'>> {
  const { journal, state: ledger } = await start(store, id, 'session.started', header);
  return { journal, ledger };
}

/** `chosen` are the flags of whoever opens it again. */
function assemble(parts: Parts, chosen?: Flags): Session {
  const asParent: Parent = { depth: (parts.lineage?.parent.depth ?? 0) + 1, send: (report) => session.hear(report) };
  const runChild: RunChild = async (task, signal) => {
    const lineage = { parent: asParent, root: scope.root, site: scope.site };
    return runToEnd(await createChild(parts, lineage, task), task.prompt, signal);
  };
  const bound = delegatingTo((delegation, signal) => delegate(scope, delegation, signal));
  const tools = parts.toolkit.tools.map((tool) => (tool === delegateTask ? bound : tool));
  const scope = createScope({ ...parts, toolkit: { ...parts.toolkit, tools } }, runChild);
  if (chosen) configure(scope, chosen);
  const session = new Session(scope, () => parts.toolkit.close());
  return session;
}
