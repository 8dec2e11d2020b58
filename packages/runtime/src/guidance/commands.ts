// A prompt `/NAME ARGUMENTS` stands for a command file or a skill. Nothing is read until there is such a prompt.
import { dirname, join } from 'node:path';
import { type Environment, messageOf } from '@orca/base';
import { fillIn, type PromptFile, parsePromptFile } from './prompt-file.ts';
import { findSkills } from './skills.ts';
import { type GuidanceFolder, guidanceFolders, Survey } from './survey.ts';

const FOLDERS = ['.claude/commands', '.agents/commands'];
const MAX_COMMANDS = 200;
const MAX_STACKED = 6;

export interface Command extends PromptFile {
  /** Without the slash. One in a subfolder is `FOLDER:NAME`. */
  name: string;
  /** Another name that runs it, if no command has that one: its file's, or its skill's folder's. */
  alias?: string;
  kind: 'command' | 'skill';
}

async function commandsIn(survey: Survey, place: GuidanceFolder, folder: string): Promise<Command[]> {
  const paths = survey.markdownFiles(place, folder);
  if (paths.length > MAX_COMMANDS) {
    survey.warnings.push(`${place.label}/${folder} has over ${MAX_COMMANDS} commands; the rest are left out.`);
  }
  const commands: Command[] = [];
  for (const path of paths.slice(0, MAX_COMMANDS)) {
    const source = survey.read(place, join(folder, path));
    if (!source) continue;
    try {
      const { file } = await parsePromptFile(survey, source);
      if (!file.body) throw new Error('it has no text.');
      const parts = typable(path.slice(0, -'.md'.length)).split('/');
      commands.push({ ...file, name: parts.join(':'), alias: parts.at(-1), kind: 'command' });
    } catch (error) {
      survey.warnings.push(`The command ${source.path} is left out: ${messageOf(error)}`);
    }
  }
  return commands;
}

function typable(name: string): string {
  return name.replace(/\s+/g, '-');
}

/** By name. A project's replaces the user's, and in one folder a skill replaces a command file. */
export async function findCommands(survey: Survey, places: GuidanceFolder[]): Promise<Command[]> {
  const found = new Map<string, Command>();
  for (const place of places) {
    const commands: Command[] = [];
    for (const folder of FOLDERS) commands.push(...(await commandsIn(survey, place, folder)));
    for (const { modelOnly, name, folder, ...skill } of await findSkills(survey, [place])) {
      if (!modelOnly) commands.push({ ...skill, name: typable(name), alias: typable(folder), kind: 'skill' });
    }
    for (const command of commands) survey.replace(found, command.name, command);
  }
  return [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The commands and skills that `/NAME` can run in this folder. */
export function listCommands(cwd: string, env: Environment): Promise<Command[]> {
  return findCommands(new Survey(), guidanceFolders(cwd, env, cwd));
}

/** The commands at the start of a prompt. In `/test /fix 123`, each of the two gets `123`. */
export function commandsNamed(prompt: string, commands: Command[]): { named: Command[]; input: string } {
  const named: Command[] = [];
  let input = prompt.trim();
  while (named.length < MAX_STACKED) {
    const [start = '', typed] = /^\/(\S+)\s*/.exec(input) ?? [];
    const by = (key: 'name' | 'alias'): Command | undefined =>
      commands.find((each) => each[key]?.toLowerCase() === typed?.toLowerCase());
    const command = typed && (by('name') ?? by('alias'));
    if (!command) break;
    named.push(command);
    input = input.slice(start.length);
  }
  return { named, input };
}

/** What the model is sent for this prompt. Undefined if it names no command, and so stays as it is. */
export function expandCommand(
  prompt: string,
  commands: Command[],
  variables?: Parameters<typeof fillIn>[2],
): string | undefined {
  const { named, input } = commandsNamed(prompt, commands);
  const parts = named.flatMap((command) => [
    fillIn(command, input, variables),
    ...(command.kind === 'skill' ? [`Paths in this skill are relative to ${dirname(command.path)}.`] : []),
  ]);
  return named.length > 0 ? parts.join('\n\n') : undefined;
}
