// Skills in the Agent Skills format (agentskills.io).
import { basename, dirname, join } from 'node:path';
import { defineTool, failure, success, type Tool } from '@orca/tools';
import * as z from 'zod';
import { messageOf } from '@orca/base';
import { fillIn, type PromptFile, parsePromptFile } from './prompt-file.ts';
import type { GuidanceFile, GuidanceFolder, Survey } from './survey.ts';

const FOLDERS = ['.claude/skills', '.agents/skills'];
const MAX_NAME_CHARS = 64;
const MAX_SKILLS = 200;

export interface Skill extends PromptFile {
  name: string;
  /** Claude Code knows a skill by this, whatever its name. */
  folder: string;
  /** Only the user may run it, as `/NAME`. */
  hidden: boolean;
  /** Only the model may load it. */
  modelOnly: boolean;
}

/** By name. A project's skill replaces the user's of the same name. */
export async function findSkills(survey: Survey, places: GuidanceFolder[]): Promise<Skill[]> {
  const skills = new Map<string, Skill>();
  for (const [place, folder] of places.flatMap((each) => FOLDERS.map((name) => [each, name] as const))) {
    const paths = survey.markdownFiles(place, folder, 'SKILL.md').filter((path) => {
      const isSkill = /\/skill\.md$/i.test(path);
      if (!isSkill && !/(^|\/)readme\.md$/i.test(path))
        survey.notes.push(`${place.label}/${folder}/${path}, since a skill is a folder with a SKILL.md`);
      return isSkill;
    });
    if (paths.length > MAX_SKILLS) {
      survey.warnings.push(`${place.label}/${folder} has over ${MAX_SKILLS} skills; the rest are left out.`);
    }
    for (const path of paths.slice(0, MAX_SKILLS)) {
      const file = survey.read(place, join(folder, path));
      try {
        const skill = file && (await parseSkill(survey, file));
        if (skill) survey.replace(skills, skill.name, skill);
      } catch (error) {
        survey.warnings.push(`The skill ${file?.path} is left out: ${messageOf(error)}`);
      }
    }
  }
  return [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function parseSkill(survey: Survey, source: GuidanceFile): Promise<Skill> {
  const { file, field } = await parsePromptFile(survey, source);
  const folder = basename(dirname(file.path));
  const name = field?.('name') || folder;
  if (name.length > MAX_NAME_CHARS)
    throw new Error(`its name is too long. Shorten it to ${MAX_NAME_CHARS} characters.`);
  const flag = (key: string): boolean | undefined => {
    const value = field?.(key);
    if (value && !/^(true|yes|on|1|false|no|off|0)$/i.test(value)) throw new Error(`its ${key} must be true or false.`);
    return value ? /^(true|yes|on|1)$/i.test(value) : undefined;
  };
  const [hidden = false, invocable = true] = [flag('disable-model-invocation'), flag('user-invocable')];
  return { ...file, name, folder, hidden, modelOnly: !invocable };
}

export function useSkill(current: () => Promise<Skill[]>, variables: Parameters<typeof fillIn>[2]): Tool {
  return defineTool({
    name: 'use_skill',
    summary: "load a skill's instructions",
    description:
      "Load a listed skill's instructions. Use before a task that its description matches. Do not load one twice.",
    schema: z.strictObject({
      name: z.string().min(1).max(64).describe("A listed skill's name, up to 64 characters."),
      args: z.string().max(10_000).optional().describe('Its arguments, up to 10000 characters. Default: none.'),
    }),
    example: { name: 'release-notes' },
    access: () => ({ kind: 'session' }),
    async run({ name, args = '' }) {
      const skills = await current();
      const skill = skills.find((each) => each.name.toLowerCase() === name.toLowerCase());
      if (!skill) {
        return failure(`There is no skill ${name}. Use one of: ${skills.map((each) => each.name).join(', ')}.`);
      }
      const message = `Skill ${skill.name}. Paths in it are relative to ${dirname(skill.path)}.`;
      return success(message, fillIn(skill, args.trim(), variables));
    },
  });
}
