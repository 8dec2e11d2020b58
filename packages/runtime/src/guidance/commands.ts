// A prompt `/NAME ARGUMENTS` stands for a command file or a skill. Nothing is read until there is such a prompt.
import { dirname, join } from 'node:path';
import { type Environment, messageOf } from '@orca/base';
import { type GuidanceFolder, guidanceFolders, Survey } from './survey.ts';
import { findSkills, type Skill, splitFrontMatter } from './skills.ts';

const FOLDERS = ['.claude/commands', '.agents/commands'];
const MAX_COMMANDS = 200;
const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?![\d.,]?\d)/g;

export interface Command extends Omit<Skill, 'hidden'> {
  /** Without the slash. One in a subfolder is `FOLDER:NAME`. */
  name: string;
  kind: 'command' | 'skill';
}

async function commandsIn(survey: Survey, place: GuidanceFolder, folder: string): Promise<Command[]> {
  const paths = survey.markdownFiles(place, folder);
  if (paths.length > MAX_COMMANDS) {
    survey.warnings.push(`${place.label}/${folder} has over ${MAX_COMMANDS} commands; the rest are left out.`);
  }
  const commands: Command[] = [];
  for (const path of paths.slice(0, MAX_COMMANDS)) {
    const file = survey.read(place, join(folder, path));
    if (!file) continue;
    try {
      const { field, body } = await splitFrontMatter(file.text);
      if (!body) throw new Error('it has no text.');
      commands.push({
        name: path.replace('/', ':').slice(0, -'.md'.length),
        description: (field?.('description') || body.split('\n', 1)[0] || '').slice(0, 200).toWellFormed(),
        argumentHint: field?.('argument-hint') ?? '',
        kind: 'command',
        path: file.path,
        body,
      });
    } catch (error) {
      survey.warnings.push(`The command ${file.path} is left out: ${messageOf(error)}`);
    }
  }
  return commands;
}

/** By name. A project's replaces the user's, and in one folder a skill replaces a command file. */
export async function findCommands(survey: Survey, places: GuidanceFolder[]): Promise<Command[]> {
  const found = new Map<string, Command>();
  for (const place of places) {
    const commands: Command[] = [];
    for (const folder of FOLDERS) commands.push(...(await commandsIn(survey, place, folder)));
    for (const skill of await findSkills(survey, [place])) commands.push({ ...skill, kind: 'skill' });
    for (const command of commands) found.set(command.name.toLowerCase(), command);
  }
  return [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The commands and skills that `/NAME` can run in this folder. */
export function listCommands(cwd: string, env: Environment): Promise<Command[]> {
  return findCommands(new Survey(), guidanceFolders(cwd, env, cwd));
}

/** What the model is sent for this prompt. Undefined if it names no command, and so stays as it is. */
export function expandCommand(prompt: string, commands: Command[]): string | undefined {
  const [, typed, input = ''] = /^\/(\S+)\s*(.*)$/s.exec(prompt.trim()) ?? [];
  const wanted = typed?.toLowerCase();
  const command =
    commands.find(({ name }) => name.toLowerCase() === wanted) ??
    commands.find(({ name }) => name.toLowerCase().split(':')[1] === wanted);
  if (!wanted || !command) return undefined;

  const words = [...input.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g)].map(([bare, a, b]) => a ?? b ?? bare);
  let used = false;
  const body = command.body.replace(PLACEHOLDER, (written, index?: string, digit?: string) => {
    const position = index ?? digit;
    const value = position === undefined ? input : words[Number(position)];
    used ||= value !== undefined;
    return value ?? written;
  });
  const parts = [
    body,
    input && !used && `ARGUMENTS: ${input}`,
    command.kind === 'skill' && `Paths in this skill are relative to ${dirname(command.path)}.`,
  ];
  return parts.filter(Boolean).join('\n\n');
}
