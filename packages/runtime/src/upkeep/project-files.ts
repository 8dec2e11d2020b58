// For `orca doctor`: the instructions, commands, agents, hooks and memory that a session here gets, and what it does not.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { type Environment, listed, plural } from '@orca/base';
import { userHome } from '../config/home.ts';
import { projectRoot } from '../config/project.ts';
import { findCommands } from '../guidance/commands.ts';
import { Guidance } from '../guidance/guidance.ts';
import { memoryFile, readMemory } from '../guidance/memory.ts';
import { CLAUDE_FILES, Survey } from '../guidance/survey.ts';
import { describeHook } from '../hooks/definitions.ts';
import { loadHooks } from '../hooks/hook.ts';
import { listAgents } from '../roles/roster.ts';
import type { Diagnosis } from './doctor.ts';

/** Other agents' files that Orca does not read. */
const IN_PROJECT = [
  '.claude/rules',
  '.claude/output-styles',
  '.codex',
  'AGENTS.override.md',
  'GEMINI.md',
  '.cursorrules',
  '.cursor/rules',
  '.github/copilot-instructions.md',
];
const IN_HOME = [
  '.claude.json',
  '.claude/rules',
  '.claude/plugins',
  '.codex/AGENTS.md',
  '.codex/config.toml',
  '.codex/prompts',
];

function row(name: string, lines: string[], warnings: string[]): Diagnosis {
  return { name, status: warnings.length > 0 ? 'warning' : 'ok', detail: [...lines, ...warnings].join('\n') };
}

/** `memory`: whether it is switched on. */
export async function* projectFiles(cwd: string, env: Environment, memory: boolean): AsyncGenerator<Diagnosis> {
  const root = projectRoot(cwd, env);
  const short = (text: string): string => text.replaceAll(`${cwd}/`, '');
  const guidance = new Guidance(cwd, env);
  const { instructions, skills, survey } = await guidance.current();
  const shared = instructions.filter((path) => /\/agents\.md$/i.test(path)).length;
  const counts = [
    plural(shared, 'AGENTS.md file'),
    ...(instructions.length > shared ? [plural(instructions.length - shared, 'CLAUDE.md file')] : []),
    plural(skills.length, 'skill'),
  ];
  const loaded = [...instructions, ...skills.map(({ path }) => path)].map(short);
  const { detail, ...rest } = row('guidance', [counts.join(', ')], survey.warnings);
  yield { ...rest, detail: [detail, ...loaded].join('\n') };

  const commandSurvey = new Survey();
  const names = (await findCommands(commandSurvey, guidance.places)).map(({ name }) => `/${name}`);
  const broken = commandSurvey.warnings.filter((warning) => !survey.warnings.includes(warning));
  if (names.length + broken.length > 0) yield row('commands', [listed(names, 50) || 'none'], broken);

  const roles = await listAgents(cwd, env);
  yield row(
    'agents',
    [
      listed(
        roles.agents.map(({ name }) => name),
        50,
      ),
    ],
    roles.warnings,
  );

  const { hooks, warnings, unsupported } = await loadHooks(cwd, env);
  if (hooks.length + warnings.length > 0)
    yield row('hooks', hooks.filter(({ unusable }) => !unusable).map(describeHook), warnings);

  const [file, problems] = [memoryFile(cwd, env), [] as string[]];
  if (memory) yield row('memory', [readMemory(file, problems) ? file : `nothing yet in ${file}`], problems);
  else yield { name: 'memory', status: 'skipped', detail: 'switched off' };

  const replaced = guidance.places
    .flatMap(({ roots }) => roots.flatMap(({ folder }) => CLAUDE_FILES.map((name) => join(folder, name))))
    .filter((path) => existsSync(path) && instructions.some((each) => isBeside(each, path)))
    .map((path) => `${path}, since that folder has an AGENTS.md`);
  const unread = [...IN_PROJECT.map((name) => join(root, name)), ...IN_HOME.map((name) => join(userHome(env), name))];
  const own = join(userHome(env), '.claude/settings.json');
  if (existsSync(own)) unsupported.push(`All but the restrictions in ${own}`);
  const leftOut = [...replaced, ...unsupported, ...new Set(unread.filter((path) => existsSync(path)))];
  if (leftOut.length > 0) yield { name: 'left out', status: 'skipped', detail: short(leftOut.join('\n')) };
}

function isBeside(instructions: string, claudeFile: string): boolean {
  return /\/agents\.md$/i.test(instructions) && CLAUDE_FILES.includes(relative(join(instructions, '..'), claudeFile));
}
