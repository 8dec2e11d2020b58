import { relative } from 'node:path';
import type { Message } from '@orca/provider';
import type { Tool } from '@orca/tools';
import type { Environment } from '@orca/base';
import { latestNote } from '../ledger/recorder.ts';
import { SubfolderGuidance } from './subfolders.ts';
import { type GuidanceFolder, guidanceFolders, Survey } from './survey.ts';
import { findSkills, type Skill, useSkill } from './skills.ts';

const CHANGED = "The user's instructions or skills have changed. These replace the earlier ones:\n";

interface Found {
  survey: Survey;
  /** The paths of the files of instructions. */
  instructions: string[];
  /** Those that the model may load. */
  skills: Skill[];
  /** As the model reads it. Empty when there is none. */
  text: string;
}

/** The user's instructions and skills. They start in the system prompt, and a later edit arrives as a note. */
export class Guidance {
  readonly folders: SubfolderGuidance;
  private found?: Found;
  /** By history, since a parent and its children share this. */
  private readonly checked = new WeakMap<readonly Message[], string>();
  readonly places: GuidanceFolder[];

  constructor(
    private readonly cwd: string,
    env: Environment,
    source = cwd,
    denies?: GuidanceFolder['denies'],
  ) {
    this.places = guidanceFolders(cwd, env, source, denies);
    this.folders = new SubfolderGuidance(cwd, this.places.at(-1) as GuidanceFolder);
  }

  async current(): Promise<Found> {
    if (!this.found || this.found.survey.outdated) this.found = await this.read();
    return this.found;
  }

  skillTool(): Tool {
    return useSkill(async () => (await this.current()).skills);
  }

  /** What `/NAME ARGUMENTS` stands for. Undefined for any other prompt. */
  async expand(prompt: string, warn: (message: string) => void): Promise<string | undefined> {
    const [, name] = /^\s*\/([^\s/]+)(?:\s|$)/.exec(prompt) ?? [];
    if (!name) return undefined;
    const { expandCommand, findCommands } = await import('./commands.ts');
    const survey = new Survey();
    const text = expandCommand(prompt, await findCommands(survey, this.places));
    if (text === undefined) for (const warning of survey.warnings) if (warning.includes(`/${name}.`)) warn(warning);
    return text;
  }

  /** What to tell a model with this history, if what it was last told is out of date. */
  async update(messages: readonly Message[], canLoadSkills: boolean): Promise<string | undefined> {
    const { text, skills } = await this.current();
    // A compaction makes a new list, and may have dropped the last note.
    if (this.checked.get(messages) === text) return undefined;
    this.checked.set(messages, text);
    const told = latestNote(messages, CHANGED) ?? (messages[0]?.content as string);
    if (text ? told.includes(text) : !told.includes('<guidance>')) return undefined;
    // The tools are fixed, so a session that began without skills has no tool to load one.
    const paths = canLoadSkills
      ? []
      : skills.map(({ name, path }) => `\nTo use ${name}, read ${relative(this.cwd, path)}.`);
    return `${CHANGED}${text || 'There are none now.'}${paths.join('')}`;
  }

  private async read(): Promise<Found> {
    const survey = new Survey();
    const sections: string[] = [];
    const instructions: string[] = [];
    for (const place of this.places) {
      for (const { name, path, text } of survey.instructions(place, '.')) {
        sections.push(`# ${place.label}/${name}\n${text}`);
        instructions.push(path);
      }
    }
    if (instructions.length) {
      sections.unshift("Follow the user's instructions below. Where they differ, the later one wins.");
    }
    const skills = (await findSkills(survey, this.places)).filter(({ hidden }) => !hidden);
    if (skills.length) {
      sections.push(`# Skills\n${skills.map(({ name, description }) => `- ${name}: ${description}`).join('\n')}`);
    }
    return {
      survey,
      instructions,
      skills,
      text: sections.length ? `<guidance>\n${sections.join('\n\n')}\n</guidance>` : '',
    };
  }
}
