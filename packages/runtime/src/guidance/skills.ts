// Skills in the Agent Skills format (agentskills.io).
import { dirname, join } from 'node:path';
import { defineTool, failure, success, type Tool } from '@orca/tools';
import * as z from 'zod';
import { messageOf } from '@orca/base';
import type { GuidanceFolder, Survey } from './survey.ts';

const FOLDERS = ['.claude/skills', '.agents/skills'];
const MAX_NAME_CHARS = 64;
const MAX_SKILLS = 200;
const MAX_DESCRIPTION_CHARS = 1024;

export interface Skill {
  name: string;
  description: string;
  argumentHint: string;
  /** Only the user may run it, as `/NAME`. */
  hidden: boolean;
  path: string;
  body: string;
}

/** By name. A project's skill replaces the user's of the same name. */
export async function findSkills(survey: Survey, places: GuidanceFolder[]): Promise<Skill[]> {
  const skills = new Map<string, Skill>();
  for (const [place, folder] of places.flatMap((each) => FOLDERS.map((name) => [each, name] as const))) {
    const entries = survey.list(place, folder);
    if (entries.length > MAX_SKILLS) {
      survey.warnings.push(`${place.label}/${folder} has over ${MAX_SKILLS} skills; the rest are left out.`);
    }
    for (const entry of entries.slice(0, MAX_SKILLS)) {
      const file = survey.read(place, join(folder, entry, 'SKILL.md'));
      try {
        const skill = file && (await parseSkill(entry, file.path, file.text));
        if (skill) skills.set(skill.name, skill);
      } catch (error) {
        survey.warnings.push(`The skill ${file?.path} is left out: ${messageOf(error)}`);
      }
    }
  }
  return [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** With no front matter, there is no `field`. */
export async function splitFrontMatter(text: string): Promise<{ field?: (name: string) => string; body: string }> {
  const [header, yaml = ''] = /^---[ \t]*\n(?:(.*?)\n)??---[ \t]*(?:\n|$)/s.exec(text) ?? [];
  if (header === undefined) return { body: text };
  const { fieldReader } = await import('./front-matter.ts');
  return { field: fieldReader(yaml), body: text.slice(header.length).trim() };
}

async function parseSkill(folderName: string, path: string, text: string): Promise<Skill> {
  const { field, body } = await splitFrontMatter(text);
  if (!field) throw new Error('it must start with a name and a description between two --- lines.');
  const name = field('name') || folderName;
  const description = field('description').slice(0, MAX_DESCRIPTION_CHARS);
  if (!description) throw new Error('it has no description. Between the --- lines, add `description: When to use it`.');
  if (name.length > MAX_NAME_CHARS)
    throw new Error(`its name is too long. Shorten it to ${MAX_NAME_CHARS} characters.`);
  const hidden = /^(true|yes)$/i.test(field('disable-model-invocation'));
  return { name, description, argumentHint: field('argument-hint'), hidden, path, body };
}

export function useSkill(current: () => Promise<Skill[]>): Tool {
  return defineTool({
    name: 'use_skill',
    summary: "load a skill's instructions",
    description:
      "Load a listed skill's instructions. Use before a task that its description matches. Do not load one twice.",
    schema: z.strictObject({ name: z.string().min(1).max(64).describe("A listed skill's name, up to 64 characters.") }),
    example: { name: 'release-notes' },
    access: () => ({ kind: 'session' }),
    async run({ name }) {
      const skills = await current();
      const skill = skills.find((each) => each.name.toLowerCase() === name.toLowerCase());
      if (!skill) {
        return failure(`There is no skill ${name}. Use one of: ${skills.map((each) => each.name).join(', ')}.`);
      }
      return success(`Skill ${skill.name}. Paths in it are relative to ${dirname(skill.path)}.`, skill.body);
    },
  });
}
