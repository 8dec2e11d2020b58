import { join, relative } from 'node:path';
import type { Message } from '@orca/provider';
import type { Tool } from '@orca/tools';
import type { Environment } from '@orca/base';
import { userHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';
import { latestNote } from '../ledger/recorder.ts';
import { Instructions, showInstructions } from './instructions.ts';
import type { Reach } from './reach.ts';
import { SubfolderGuidance } from './subfolders.ts';
import { type GuidanceFolder, guidanceFolders, Survey } from './survey.ts';
import { findSkills, type Skill, useSkill } from './skills.ts';

const CHANGED = "The user's instructions or skills have changed. These replace the earlier ones:\n";

type Warn = (message: string) => void;

interface Found {
  survey: Survey;
  instructions: Instructions;
  /** Those that the model may load. */
  skills: Skill[];
  /** As the model reads it. Empty when there is none. */
  text: string;
}

/** The user's instructions and skills. They start in the system prompt, and a later edit arrives as a note. */
export class Guidance {
  /** For the `${NAME}` in a skill or a command. */
  private readonly variables: Record<string, string | undefined>;
  private readonly folders: SubfolderGuidance;
  private found?: Found;
  /** By history, since a parent and its children share this. */
  private readonly checked = new WeakMap<readonly Message[], string>();
  readonly places: GuidanceFolder[];

  constructor(
    private readonly cwd: string,
    private readonly env: Environment,
    private readonly reach: Reach,
    source = cwd,
  ) {
    this.places = guidanceFolders(cwd, env, source, reach.denies);
    const here = this.places.at(-1) as GuidanceFolder;
    this.folders = new SubfolderGuidance(cwd, here, reach, (survey) => this.newReading(survey));
    this.variables = { CLAUDE_PROJECT_DIR: join(cwd, relative(source, projectRoot(source, env))) };
  }

  async current(): Promise<Found> {
    if (!this.found || this.found.survey.outdated) this.found = await this.read();
    return this.found;
  }

  /** Guidance is read before the session has an id, and the effort may change between turns. */
  setSession(id: string, effort: string | undefined): void {
    Object.assign(this.variables, { CLAUDE_SESSION_ID: id, CLAUDE_EFFORT: effort });
  }

  skillTool(): Tool {
    return useSkill(async () => (await this.current()).skills, this.variables);
  }

  /** What this history lacks of the guidance for these real paths. */
  async notesFor(messages: readonly Message[], touched: Iterable<string>, warn: Warn): Promise<string[]> {
    const { instructions } = this.found ?? (await this.current());
    return this.folders.notes(messages, touched, instructions.scoped, warn);
  }

  /** What `/NAME ARGUMENTS` stands for. Undefined for any other prompt. */
  async expand(prompt: string, warn: Warn): Promise<string | undefined> {
    const [, name] = /^\s*\/([^\s/]+)(?:\s|$)/.exec(prompt) ?? [];
    if (!name) return undefined;
    const { commandsNamed, expandCommand, findCommands } = await import('./commands.ts');
    const survey = new Survey();
    const commands = await findCommands(survey, this.places);
    const { named } = commandsNamed(prompt, commands);
    const subjects = named.length > 0 ? named.map(({ path }) => path) : [`/${name}.`, `/${name}/`];
    for (const warning of survey.warnings) if (subjects.some((subject) => warning.includes(subject))) warn(warning);
    return expandCommand(prompt, commands, this.variables);
  }

  /** What to tell a model with this history, if what it was last told is out of date. */
  async update(messages: readonly Message[], canLoadSkills: boolean, warn: Warn): Promise<string | undefined> {
    const known = new Set(this.found?.survey.warnings);
    const { text, skills, survey } = await this.current();
    for (const warning of survey.warnings) if (!known.has(warning)) warn(warning);
    // A compaction makes a new list, and may have dropped the last note.
    if (this.checked.get(messages) === text) return undefined;
    this.checked.set(messages, text);
    const told = latestNote(messages, CHANGED) ?? (messages[0]?.content as string);
    if (text ? told.includes(text) || told.includes(this.reach.mask(text)) : !told.includes('<guidance>'))
      return undefined;
    // The tools are fixed, so a session that began without skills has no tool to load one.
    const paths = canLoadSkills
      ? []
      : skills.map(({ name, path }) => `\nTo use ${name}, read ${relative(this.cwd, path)}.`);
    return `${CHANGED}${text || 'There are none now.'}${paths.join('')}`;
  }

  private newReading(survey: Survey): Instructions {
    const top = this.places.find(({ roots }) => roots[0]?.within) as GuidanceFolder;
    return new Instructions(survey, this.reach, top, userHome(this.env));
  }

  private async read(): Promise<Found> {
    const survey = new Survey();
    const instructions = this.newReading(survey);
    for (const place of this.places) await instructions.add(place);
    const sections = showInstructions(instructions.always);
    if (sections.length) {
      sections.unshift("Follow the user's instructions below. Where they differ, the later one wins.");
    }
    const skills = (await findSkills(survey, this.places)).filter(
      ({ hidden, folder }) => !hidden && !this.reach.deniesSkill(folder),
    );
    if (skills.length)
      sections.push(`# Skills\n${skills.map(({ name, description }) => `- ${name}: ${description}`).join('\n')}`);
    return {
      survey,
      instructions,
      skills,
      text: sections.length ? `<guidance>\n${sections.join('\n\n')}\n</guidance>` : '',
    };
  }
}
