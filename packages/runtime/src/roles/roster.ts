// The agents that a session can take as its role or delegate to.
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import type { Role } from '@orca/protocol';
import { type GuidanceFolder, guidanceFolders, Survey } from '../guidance/survey.ts';

/** In one folder, Orca's own place wins. */
const FOLDERS = ['.claude/agents', '.agents/agents'];
const MAX_AGENTS = 200;
/** The build copies `agents/` beside the bundles. */
const SHIPPED: GuidanceFolder = { label: 'Orca', roots: [{ folder: fileURLToPath(new URL('.', import.meta.url)) }] };

export type Agent = Role & { path?: string };

interface Found {
  /** By name, in lower case. */
  agents: Map<string, Agent>;
  /** The files that are not agents, or that another replaces. */
  unused: string[];
  /** The files that are left out, and why. */
  leftOut: string[];
  /** The same, by name. Another agent of that name would run without this one's limits. */
  broken: Map<string, string>;
  /** What has no effect in the files that are loaded, by path. */
  notes: Map<string, string[]>;
}

async function readAgents(places: GuidanceFolder[], folders: string[]): Promise<Found> {
  const survey = new Survey();
  const found: Found = {
    agents: new Map(),
    unused: survey.notes,
    leftOut: survey.warnings,
    broken: new Map(),
    notes: new Map(),
  };
  for (const place of places) {
    const files = folders
      .flatMap((folder) => survey.markdownFiles(place, folder).map((path) => join(folder, path)))
      .filter((path) => basename(path).toLowerCase() !== 'readme.md');
    if (files.length > MAX_AGENTS)
      found.leftOut.push(`${place.label} has over ${MAX_AGENTS} agents; the rest are left out.`);
    for (const path of files.slice(0, MAX_AGENTS)) {
      const file = survey.read(place, path);
      const stem = basename(path).slice(0, -'.md'.length);
      if (!file) {
        found.broken.set(stem.toLowerCase(), survey.warnings.at(-1) ?? '');
        continue;
      }
      try {
        const { role, notes } = (await import('./agent-file.ts')).parseAgent(file.path, file.text);
        survey.replace(found.agents, role.name, { ...role, path: file.path });
        found.broken.delete(role.name.toLowerCase());
        found.notes.set(file.path, notes);
      } catch (error) {
        const why = `The agent ${file.path} is left out: ${messageOf(error)}`;
        const called = /^name:[ \t"']*([\w.-]+)/im.exec(file.text)?.[1] ?? stem;
        found.leftOut.push(why);
        found.broken.set(called.toLowerCase(), why);
      }
    }
  }
  return found;
}

/** Sorted by name. Of two with one name, the later wins. */
function distinct(agents: Agent[]): Agent[] {
  const byName = new Map(agents.map((agent) => [agent.name.toLowerCase(), agent]));
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

export class Roster {
  private constructor(
    /** The user's, the project's and the host program's. The shipped ones are read only when one is wanted. */
    readonly own: Agent[],
    private readonly found: Found,
  ) {}

  /** `checkout` is the user's own, never a worktree: a session must not be able to rewrite its reviewer there. */
  static async read(checkout: string, env: Environment, given: Role[] = []): Promise<Roster> {
    const found = await readAgents(guidanceFolders(checkout, env, checkout), FOLDERS);
    for (const { name } of given) found.broken.delete(name.toLowerCase());
    return new Roster(distinct([...found.agents.values(), ...given]), found);
  }

  get leftOut(): string[] {
    return this.found.leftOut;
  }

  get unused(): string[] {
    return this.found.unused;
  }

  notesOn({ path = '' }: Agent): string[] {
    return (this.found.notes.get(path) ?? []).map((note) => `The agent ${path}: ${note}`);
  }

  async all(): Promise<Agent[]> {
    return distinct([...(await readAgents([SHIPPED], ['agents'])).agents.values(), ...this.own]);
  }

  async require(name: string): Promise<Agent> {
    const agents = await this.all();
    const agent = agents.find((each) => each.name.toLowerCase() === name.trim().toLowerCase());
    const broken = this.found.broken.get(name.trim().toLowerCase());
    if (broken) throw new OrcaError(broken);
    if (agent) return agent;
    const choices = `There is no agent ${name}. Use one of: ${agents.map((each) => each.name).join(', ')}.`;
    throw new OrcaError([choices, ...this.leftOut].join('\n'));
  }
}

/** For work that starts later, so that a wrong name is refused before anything is spent. */
export async function requireAgents(names: string[], cwd: string, env: Environment, given?: Role[]): Promise<Role[]> {
  const roster = await Roster.read(cwd, env, given);
  const agents = await Promise.all([...new Set(names)].map((name) => roster.require(name)));
  return agents.map((agent) => ({ ...agent, path: undefined }));
}

/** The agents of this folder, with what was seen and left out. */
export async function listAgents(
  cwd: string,
  env: Environment,
): Promise<{ agents: Agent[]; warnings: string[]; unused: string[] }> {
  const roster = await Roster.read(cwd, env);
  const warnings = [...roster.leftOut, ...roster.own.flatMap((agent) => roster.notesOn(agent))];
  return { agents: await roster.all(), warnings, unused: roster.unused };
}
