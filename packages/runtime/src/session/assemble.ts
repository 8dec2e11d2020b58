import { OrcaError } from '@orca/base';
import { type Message, requestReply } from '@orca/provider';
import { sandboxProblem } from '@orca/tools';
import { agreedToNoSandbox } from '../config/unsandboxed.ts';
import { orcaHome } from '../config/home.ts';
import { endpointOf } from '../config/keys.ts';
import { type LoadedSettings, loadSettings, type SettingsSource } from '../config/load.ts';
import { type OrcaEvent, type Payload, type Worktree } from '@orca/protocol';
import { sessionFolder } from '../journal/paths.ts';
import type { SessionJournal, SessionStore } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { networkPolicy } from '../permissions/hosts.ts';
import { LiveRules } from '../permissions/live-rules.ts';
import { sealedFor } from '../permissions/policy.ts';
import type { Children } from '../team/member.ts';
import { Team } from '../team/team.ts';
import { bindTool } from '../team/tool.ts';
import type { ToolChoices, Toolkit } from '../tools/toolkit.ts';
import { ChangeTracker, type TrackerNeeds } from '../work/change-tracker.ts';
import { SessionFiles } from './files.ts';
import type { Gate, Model, Parent, RemoteHost, Root, Scope } from './scope.ts';
import { redact, withoutKeys } from '../config/secrets.ts';
import type { Session } from './session.ts';
import { Site } from '../site/site.ts';

/** What whoever starts or resumes a session brings to it. */
export interface Launch extends ToolChoices {
  /** Whether anyone can answer a question. */
  attended: boolean;
  /** What the model leaves running outlives the session. Needs full-auto. */
  keepServices?: boolean;
  /** Default: the endpoint in the settings. */
  model?: Model;
  gate?: Gate;
  remote?: RemoteHost;
}

/** What a host adds to that. */
export interface HostedLaunch extends Launch {
  store: SessionStore;
  onChild?: (child: Session) => void;
}

export interface Parts {
  id: string;
  /** For a child. */
  lineage?: { parent: Parent; root: Root; site: Site };
  launch: HostedLaunch;
  loaded: LoadedSettings;
  toolkit: Toolkit;
  journal: SessionJournal;
  ledger: Ledger;
  /** Where it differs from the journal's, because the project has moved. */
  worktree?: Worktree;
}

export async function settingsFor({ remote, keepServices }: Launch, source: SettingsSource): Promise<LoadedSettings> {
  const loaded = await loadSettings(source);
  if (keepServices && loaded.settings.mode !== 'full-auto') {
    throw new OrcaError('--keep-services needs --mode full-auto, since a sandbox ends with Orca.');
  }
  return remote?.adjust(loaded) ?? loaded;
}

/** Wires a session's parts together. */
export function createScope(parts: Parts, children: Children): Scope {
  const { id, lineage, launch, loaded, toolkit, journal, ledger, worktree = ledger.header.worktree } = parts;
  const { settings } = loaded;
  const { cwd, tools } = ledger.header;
  const env = withoutKeys(launch.env, settings);
  const home = orcaHome(env);
  const parent = lineage?.parent;
  const record: Scope['record'] = (type, payload) => {
    const event = journal.append(type, redact(payload, settings.keys));
    ledger.apply(event);
    const spent = parent && spentBy(event);
    if (spent) parent.send({ spent });
    root.team.observe(ledger, event);
  };
  const site = new Site({ home, folder: sessionFolder(home, id), cwd, worktree, env, settings }, lineage?.site);
  const shell = site.createShell({
    network: networkPolicy(() => scope),
    masks: settings.keys,
    irreplaceable: () => root.tracker.irreplaceable,
    sealed: sealedFor(() => scope),
  });
  const basics = { id, home, cwd, env, ledger, journal, record, site, shell };
  const root: Root = lineage?.root ?? createRoot(basics, loaded, launch, children);
  root.tracker.follow(shell);
  if (settings.keys && !parent) settings.keys.alreadySent = (value) => wasSaid(ledger.transcript.messages, value);
  const endpoint = endpointOf(settings, env);
  launch.gate?.useKey(`${endpoint.baseUrl} ${endpoint.apiKey}`);
  const offered = new Set(tools.map(({ name }) => name));

  const scope: Scope = {
    ...basics,
    root,
    parent,
    settings,
    attended: launch.attended,
    keepServices: launch.keepServices,
    gate: launch.gate,
    remote: parent ? undefined : launch.remote,
    model: launch.model ?? ((request, options) => requestReply(endpoint, request, options)),
    tools: new Map(
      toolkit.tools.filter(({ name }) => offered.has(name)).map((tool) => [tool.name, bindTool(tool, () => scope)]),
    ),
    guidance: toolkit.guidance,
    hooks: toolkit.hooks,
    roster: toolkit.roster,
    team: root.team,
    children,
    files: new SessionFiles({ ...basics, root, parent }),
    handover: { cleared: [] },
    done: { screened: new WeakSet(), hookAnswers: new WeakMap() },
    store: launch.store,
  };
  for (const message of [...loaded.warnings, ...toolkit.warnings]) record('warning', { code: 'settings', message });
  return scope;
}

function createRoot(session: TrackerNeeds, loaded: LoadedSettings, launch: Launch, children: Children): Root {
  const { cwd, env, ledger, record, site } = session;
  const reload = (): Promise<LoadedSettings> =>
    settingsFor({ ...launch, keepServices: false }, { cwd: site.worktree?.source ?? cwd, env, flags: {} });
  let problem: Promise<string | undefined> | undefined;
  return {
    ledger,
    rules: new LiveRules(loaded, reload, (message) => record('warning', { code: 'settings', message })),
    tracker: new ChangeTracker(session),
    team: new Team({ ...session, attended: launch.attended, children }),
    remote: launch.remote,
    agreedToNoSandbox: () => agreedToNoSandbox(site.worktree?.source ?? cwd, env),
    sandboxProblem: () =>
      (problem ??= sandboxProblem(env).then((found) => {
        if (found)
          record('warning', { code: 'no_sandbox', message: `${found} Until then, each command needs approval.` });
        return found;
      })),
  };
}

/** Whether the model or the user has written the value out, as when either made up a password for `.env`. */
function wasSaid(messages: readonly Message[], value: string): boolean {
  return messages.some((message) => message.role !== 'tool' && JSON.stringify(message).includes(value));
}

/** What one of a child's records costs its ancestors' budget. */
function spentBy({ type, payload, session_id: child_id }: OrcaEvent): Payload<'child.spent'> | undefined {
  if (type === 'tool.call.started') return { child_id, tool_calls: 1 };
  if (type === 'tool.call.completed' && payload.cost_usd) return { child_id, cost_usd: payload.cost_usd };
  if (type !== 'step.completed' && !(type === 'step.failed' && payload.usage)) return undefined;
  const steps = Number(type === 'step.completed' && payload.purpose === 'work');
  return { child_id, steps, usage: payload.usage, cost_usd: payload.cost_usd };
}
