// Starting and reopening sessions.
import { start } from '@orca/actors';
import { initialDialect } from '@orca/provider';
import { requireKey } from '../config/load.ts';
import { ifMissing, OrcaError } from '@orca/base';
import { answerRoom } from '../guardrails/context.ts';
import { type Flags, type Header, JOURNAL_FORMAT, type OrcaEvent } from '@orca/protocol';
import { newSessionId } from '../journal/paths.ts';
import type { SessionStore } from '../journal/session-store.ts';
import { hasTeamTools } from '../ledger/teamwork.ts';
import type { Children, Joined } from '../team/member.ts';
import { gatherToolkit } from '../tools/toolkit.ts';
import { childHeader, childToolkit } from './children.ts';
import { reopenFolder, workingFolder } from '../site/folder.ts';
import { checkFixedFlags, configure } from './configure.ts';
import { prefixOf } from './prompt.ts';
import { reopenJournal } from '../work/reopen.ts';
import { createScope, type HostedLaunch, type Parts, settingsFor } from './assemble.ts';
import type { Parent, Scope } from './scope.ts';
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
      team: hasTeamTools({ tools }) || undefined,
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
  const { journal, ledger } = await reopenJournal(launch.store, id, env, undefined, {
    takeOver: launch.remote?.takeOver,
  });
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

/** Opens the children of the session that is made of `parts`. */
function childrenOf(parts: Parts, lineageOf: () => NonNullable<Parts['lineage']>): Children {
  const { launch, loaded, ledger: parent } = parts;
  const { store } = launch;

  function adopt(id: string, opened: Pick<Parts, 'journal' | 'ledger' | 'toolkit'>): Session {
    const own = { launch: { ...launch, gate: launch.gate?.forChild() }, loaded: { ...loaded, warnings: [] } };
    const child = assemble({ id, lineage: lineageOf(), ...own, ...opened });
    launch.onChild?.(child);
    return child;
  }
  const kindOf = ({ delegated_by }: Joined): { isTeammate: boolean; depth: number } => ({
    isTeammate: !delegated_by,
    depth: lineageOf().parent.depth,
  });

  return {
    async create(member, setup) {
      const { name, session_id: id, description, context } = member;
      const role = setup.role ?? (member.role ? await parts.toolkit.roster.require(member.role) : undefined);
      const child = { ...setup, role, ...kindOf(member) };
      const toolkit = await childToolkit(parent, parts.toolkit, child);
      const inherited = await childHeader(parent, toolkit, child);
      const header = { ...inherited, title: titleOf(description), parent_id: parts.id, member: name };
      const { journal, ledger } = await startJournal(store, id, redact(header, loaded.settings.keys));
      if (context === 'fork')
        ledger.apply(journal.append('history.inherited', { messages: parent.transcript.completed }));
      return adopt(id, { journal, ledger, toolkit });
    },

    async reopen(member) {
      const { session_id: id } = member;
      // A kill can leave a journal with no record, and on another worker the same session has another folder.
      let cwd: string | undefined;
      const readCwd = ({ type, payload }: OrcaEvent): void => {
        if (type === 'session.started') cwd = payload.cwd;
      };
      await store.read(id, readCwd).catch(ifMissing);
      if (cwd !== parent.header.cwd) return undefined;
      const toolkit = await childToolkit(parent, parts.toolkit, kindOf(member));
      const lead = lineageOf().root.team.lead.ledger;
      const { journal, ledger } = await reopenJournal(store, id, launch.env, undefined, { lead });
      return adopt(id, { journal, ledger, toolkit });
    },
  };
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
  const scope: Scope = createScope(
    parts,
    childrenOf(parts, () => ({ parent: asParent, root: scope.root, site: scope.site })),
  );
  if (chosen) configure(scope, chosen);
  const session = new Session(scope, () => parts.toolkit.close());
  return session;
}
