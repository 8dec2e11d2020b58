// What the mode, the rules and the boundary say of one call, at the moment it is about to run.
import { relative, resolve } from 'node:path';
import {
  type Access,
  type Arguments,
  type Confinement,
  classifyPath,
  type FileView,
  hiddenFromSearch,
  resolveRealPath,
  type Sealed,
} from '@orca/tools';
import type { Rule } from '../config/claude-rules.ts';
import { userHome } from '../config/home.ts';
import type { Mode } from '@orca/protocol';
import type { Reach, Caller } from './context.ts';
import { inCopy, type PathPlace } from './place.ts';
import type { RuleMatch, RuleSubject } from './rules.ts';
import { verifierConfinement } from './verifier.ts';

type Needs = Pick<Caller, 'cwd' | 'env' | 'ledger' | 'site' | 'root'>;

interface Ruling extends Reach {
  /** For the model: why the call will not run. */
  refusal?: string;
  /** It runs only if the user agrees. `always` holds the patterns that they may allow for `tool`. */
  ask?: { reason: string; tool: string; always: string[] };
  /** Only the mode asks, and no rule, so a hook may answer for the user. */
  byMode?: boolean;
}

function readOnly({ ledger }: Pick<Caller, 'ledger'>): string {
  const { role } = ledger.header;
  return role?.read_only
    ? `Not run: the agent ${role.name} is read-only. Describe the change in your answer instead.`
    : 'Not run: the session is in plan mode, which is read-only. Put this change in your plan instead.';
}

/** The root session's, unless the caller's role is read-only, which holds in every mode. */
export function modeOf(caller: Pick<Caller, 'root' | 'ledger'>): Mode {
  return caller.ledger.header.role?.read_only ? 'plan' : caller.root.ledger.setup.mode;
}

export async function judge(caller: Needs, tool: string, access: Access, args: Arguments = {}): Promise<Ruling> {
  const { noFullAuto } = caller.root.rules;
  if (noFullAuto && modeOf(caller) === 'full-auto') return { refusal: `Not run: ${noFullAuto} Tell the user.` };
  const ruling = await judgeAccess(caller, tool, access);
  const rules = rulesInForce(caller).filter(({ decision }) => decision !== 'allow');
  if (ruling.refusal || rules.length === 0) return ruling;
  const found = await (await import('./indirect.ts')).indirectMatch(rules, placeOf(caller), tool, access, args);
  if (!found) return ruling;
  if (found.decision === 'deny') return denied(found);
  const reason = [found.why, ruling.ask?.reason].filter(Boolean).join(' ');
  return { ...ruling, ask: { reason, tool: ruling.ask?.tool ?? tool, always: [] }, byMode: false };
}

async function judgeAccess(caller: Needs, tool: string, access: Access): Promise<Ruling> {
  switch (access.kind) {
    case 'command':
      return judgeCommand(caller, tool, access);
    case 'read':
    case 'write': {
      const view = await caller.site.fileView(access.path, modeOf(caller) !== 'full-auto');
      return { ...(await judgePath(caller, tool, access, view)), view };
    }
    case 'foreign': {
      if (!access.readOnly && modeOf(caller) === 'plan') return { refusal: readOnly(caller) };
      const unasked = access.trusted && (access.readOnly || modeOf(caller) !== 'suggest');
      // A long subject is left to the arguments, which are shown whole.
      const on = access.subject && access.subject.length <= 200 ? ` on ${access.subject}` : '';
      const reason = `Call ${tool}${on}?`;
      const ruling = await decide(caller, tool, { text: access.subject }, unasked ? undefined : reason);
      // The mode may come from the user's own config, which must not switch off an application's approval step.
      if (access.insists && modeOf(caller) === 'full-auto' && !ruling.refusal)
        return { ask: { reason, tool, always: [] } };
      if (ruling.ask && access.always) ruling.ask.always = [access.always];
      return ruling;
    }
    default:
      return decide(caller, tool, { text: '' });
  }
}

/** In full-auto, only those that deny. */
export function rulesInForce(caller: Pick<Caller, 'root' | 'ledger'>): Rule[] {
  const { permissions } = caller.root.rules;
  return modeOf(caller) === 'full-auto' ? permissions.filter(({ decision }) => decision === 'deny') : permissions;
}

export function placeOf({ cwd, env, site: { worktree } }: Pick<Caller, 'cwd' | 'env' | 'site'>): PathPlace {
  const alias = worktree && { project: worktree.repository, copy: worktree.path };
  return { workspace: cwd, home: userHome(env), alias };
}

/** What the rules keep from a session's commands. It is looked for once a turn, and again when the rules change. */
export function sealedFor(caller: () => Needs): () => Promise<Sealed | undefined> {
  let last: { key: string; sealed: Promise<Sealed> } | undefined;
  return async () => {
    const { root, env } = caller();
    const rules = root.rules.permissions.filter(({ decision, sealed }) => decision === 'deny' || sealed);
    if (rules.length === 0) return undefined;
    const { findSealed } = await import('./sealed.ts');
    const key = JSON.stringify([root.ledger.turns, rules]);
    if (last?.key !== key) last = { key, sealed: findSealed(rules, placeOf(caller()), env) };
    return last.sealed;
  };
}

function denied({ why }: RuleMatch): Ruling {
  return { refusal: `Not run: ${why} Do not work around the user's rule; tell them if it stops the task.` };
}

async function rulesFor(
  caller: Pick<Caller, 'root' | 'ledger'>,
  tool: string,
): Promise<(subject: RuleSubject) => RuleMatch | undefined> {
  const rules = rulesInForce(caller);
  const grants = modeOf(caller) === 'full-auto' ? [] : caller.root.ledger.grants;
  if (rules.length + grants.length === 0) return () => undefined;
  const { consult } = await import('./rulebook.ts');
  return (subject) => consult(rules, grants, tool, subject);
}

/** Applies the rules to a call that the mode alone would run, or would ask `question` about. */
async function decide(
  caller: Needs,
  tool: string,
  subject: RuleSubject,
  question?: string,
  exact = false,
): Promise<Ruling> {
  const found = (await rulesFor(caller, tool))(subject);
  if (found?.decision === 'allow') return {};
  if (found?.decision === 'deny') return denied(found);
  // Nobody is asked in this mode, and a command that cannot be read may be one that a rule denies.
  if (modeOf(caller) === 'full-auto') {
    return found ? { refusal: `Not run: ${found.why} Write the command out plainly.` } : {};
  }
  if (!found && !question) return {};
  const always = (await import('./rulebook.ts')).offer(subject, exact || found !== undefined);
  return { ask: { reason: [found?.why, question].filter(Boolean).join(' '), tool, always }, byMode: !found };
}

async function judgePath(
  caller: Needs,
  tool: string,
  { kind, path }: Extract<Access, { path: string }>,
  view: FileView | undefined,
): Promise<Ruling> {
  const { cwd } = caller;
  const mode = modeOf(caller);
  if (kind === 'write' && mode === 'plan') return { refusal: readOnly(caller) };
  const real = await resolveRealPath(cwd, path, view);
  const subject = { ...placeOf(caller), path: real, written: inCopy(resolve(cwd, path), view?.alias) };
  const boundary = await caller.site.boundary();
  const place = classifyPath(boundary, real);
  const confined = mode !== 'full-auto';
  if (confined && place === 'hidden') {
    return { refusal: `Not run: ${path} is private to the user or to Orca, and is hidden from tools.` };
  }

  if (kind === 'read') {
    const match = await rulesFor(caller, tool);
    // Approving a search of a folder also answers the ask rules for the files in it.
    const guards = match(subject)?.decision === 'ask' ? ['deny'] : ['deny', 'ask'];
    return {
      ...(await decide(caller, tool, subject)),
      hidden: confined ? hiddenFromSearch(boundary, real) : undefined,
      withheld: (file) => guards.includes(match({ ...subject, path: file, written: file })?.decision ?? ''),
    };
  }
  if (confined && place === 'protected') {
    return {
      refusal: `Not run: git's and Orca's own files, such as ${path}, are not writable. Ask the user to make this change.`,
    };
  }
  if (place === 'outside') return decide(caller, tool, subject, `Change ${real}, outside the workspace?`);
  const shown = real.startsWith(`${cwd}/`) ? relative(cwd, real) : real;
  return decide(caller, tool, subject, mode === 'suggest' ? `Change ${shown}?` : undefined);
}

async function judgeCommand(
  caller: Needs,
  tool: string,
  { command, escalate }: Extract<Access, { kind: 'command' }>,
): Promise<Ruling> {
  const mode = modeOf(caller);
  if (mode === 'plan' && escalate) return { refusal: readOnly(caller) };
  const noSandbox = mode !== 'full-auto' && (await caller.root.sandboxProblem()) !== undefined;
  if (noSandbox && caller.ledger.header.role?.read_only) {
    return { refusal: 'Not run: no sandbox works here to keep a command read-only. Use read_file, grep and glob.' };
  }
  const reach = mode === 'full-auto' || noSandbox ? 'unsandboxed' : escalate;
  const confinement = reach === 'unsandboxed' ? 'none' : (reach ?? (mode === 'plan' ? 'read-only' : 'workspace'));

  // On Linux a confined command sees its session's processes, and only those. On macOS it could find none of them.
  const ownProcesses = confinement !== 'none' && process.platform === 'linux';
  const kills =
    !ownProcesses &&
    /kill/.test(command) &&
    (await import('./rules.ts')).killsByName(command, caller.root.rules.permissions);
  if (kills && (mode === 'full-auto' || confinement !== 'none')) {
    return {
      refusal:
        "Not run: killing by name can end the user's own programs. Kill by process id, or start a server with background and end it with stop_job.",
    };
  }
  const hazard =
    confinement !== 'none' &&
    /git\b/.test(command) &&
    (await import('./git-hazards.ts')).gitHazard(command, caller.cwd);
  if (hazard) return { refusal: mode === 'plan' ? readOnly(caller) : hazard };
  if (!reach) {
    // A read-only role must not spare a command the approval that the user asked for.
    const question = caller.root.ledger.setup.mode === 'suggest' ? 'Run this command?' : undefined;
    return { ...(await decide(caller, tool, { command }, question)), confinement };
  }

  const how = noSandbox
    ? 'with no sandbox, since none works here'
    : { network: 'with network access', unsandboxed: 'outside the sandbox' }[reach];
  const question = `Run this command${kills ? ', which kills processes by name,' : ''} ${how}?`;
  // Outside the sandbox, even `cat *` would open every credential.
  const exact = reach === 'unsandboxed' && !noSandbox;
  const ruling = await decide(caller, `${tool}:${reach}`, { command }, question, exact);
  // With no sandbox, only the user can tell that a command is read-only.
  if (mode === 'plan' && !ruling.refusal) return { ask: { reason: question, tool, always: [] }, confinement };
  return { ...ruling, confinement };
}

/** A fork or a batch's task starts with files that a model wrote, and its setup command may run them. */
export async function confineSetup(caller: Pick<Caller, 'ledger' | 'root'>): Promise<Confinement> {
  const { forked_from, batch } = caller.ledger.header;
  if (!(forked_from || batch) || modeOf(caller) === 'full-auto') return 'none';
  return caller.root.agreedToNoSandbox() && (await caller.root.sandboxProblem()) ? 'none' : 'network';
}

export function confineVerifier(caller: Pick<Caller, 'root' | 'ledger'>, command: string): Promise<Confinement> {
  return verifierConfinement({
    mode: modeOf(caller),
    allows: async (tool) => (await rulesFor(caller, tool))({ command })?.decision === 'allow',
    sandboxProblem: () => caller.root.sandboxProblem(),
    agreedToNoSandbox: () => caller.root.agreedToNoSandbox(),
  });
}
