// For `orca doctor`: the instructions, commands, agents, hooks and memory that a session here gets, and what it does not.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Environment, listed, plural } from '@orca/base';
import { userHome } from '../config/home.ts';
import { readMcpJson } from '../config/mcp-json.ts';
import { projectRoot } from '../config/project.ts';
import type { Settings } from '../config/settings.ts';
import { findCommands } from '../guidance/commands.ts';
import { Guidance } from '../guidance/guidance.ts';
import { memoryFile, readMemory } from '../guidance/memory.ts';
import { reachOf } from '../guidance/reach.ts';
import { FOREIGN } from '../guidance/subfolders.ts';
import { Survey } from '../guidance/survey.ts';
import { describeHook } from '../hooks/definitions.ts';
import { loadHooks } from '../hooks/hook.ts';
import { missingScripts } from '../hooks/scripts.ts';
import { listAgents } from '../roles/roster.ts';
import type { Diagnosis } from './doctor.ts';

/** Other agents' files that Orca does not read. */
const IN_PROJECT = [
  '.claude-plugin',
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
  '.claude/output-styles',
  '.claude/plugins',
  '.codex/AGENTS.md',
  '.codex/config.toml',
  '.codex/prompts',
];

const MAX_NAMES = 200;
const MAX_FOLDERS = 2000;
const ONLY_FROM_THERE = ['.claude/agents', '.claude/commands', '.agents/agents', '.agents/commands'];

/** The agents and commands below the working folder. */
async function inSubfolders(cwd: string): Promise<string[]> {
  const folders = [cwd];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const wanted = entry.isDirectory() && !entry.name.startsWith('.') && !FOREIGN.test(entry.name);
      if (wanted && folders.length < MAX_FOLDERS) folders.push(join(folder, entry.name));
    }
  }
  const paths = folders.slice(1).flatMap((folder) => ONLY_FROM_THERE.map((name) => join(folder, name)));
  return paths.filter((path) => existsSync(path)).map((path) => `${path}, unless a session starts in that subfolder`);
}

function row(name: string, lines: string[], warnings: string[]): Diagnosis {
  return { name, status: warnings.length > 0 ? 'warning' : 'ok', detail: [...lines, ...warnings].join('\n') };
}

/** With no `settings`, the config could not be read. */
export async function* projectFiles(cwd: string, env: Environment, settings?: Settings): AsyncGenerator<Diagnosis> {
  const root = projectRoot(cwd, env);
  const short = (text: string): string => text.replaceAll(`${cwd}/`, '');
  const guidance = new Guidance(cwd, env, await reachOf(settings, cwd, env));
  const { instructions, skills, survey } = await guidance.current();
  const always = instructions.always.map(({ path }) => path);
  const count = (pattern: RegExp): number => always.filter((path) => pattern.test(path)).length;
  const [shared, own] = [count(/\/agents\.md$/i), count(/\/claude(\.local)?\.md$/i)];
  const scoped = instructions.scoped.flatMap(({ files, patterns }) =>
    files.map(({ path }) => `${path}, for ${patterns.join(', ')}`),
  );
  const others = always.length + scoped.length - shared - own;
  const counts = [
    plural(shared, 'AGENTS.md file'),
    ...(own > 0 ? [plural(own, 'CLAUDE.md file')] : []),
    ...(others > 0 ? [`${plural(others, 'file')} of rules and imports`] : []),
    plural(skills.length, 'skill'),
  ];
  const loaded = [...always, ...scoped, ...skills.map(({ path }) => path)].map(short);
  const { detail, ...rest } = row('guidance', [counts.join(', ')], survey.warnings);
  yield { ...rest, detail: [detail, ...loaded].join('\n') };

  const commandSurvey = new Survey();
  const names = (await findCommands(commandSurvey, guidance.places)).map(({ name }) => `/${name}`);
  const broken = commandSurvey.warnings.filter((warning) => !survey.warnings.includes(warning));
  if (names.length + broken.length > 0) yield row('commands', [listed(names, MAX_NAMES) || 'none'], broken);

  const roles = await listAgents(cwd, env);
  const agents = roles.agents.map(({ name }) => name);
  yield row('agents', [listed(agents, MAX_NAMES)], roles.warnings);

  const { hooks, warnings, unsupported } = await loadHooks(cwd, env);
  const usable = hooks.filter(({ unusable }) => !unusable);
  const missing = usable.flatMap((hook) =>
    missingScripts(hook).map((path) => `A ${hook.event} hook in ${hook.file} runs ${path}, which does not exist.`),
  );
  if (hooks.length + warnings.length > 0) yield row('hooks', usable.map(describeHook), [...warnings, ...missing]);

  const [file, problems] = [memoryFile(cwd, env), [] as string[]];
  if (settings?.memory === false) yield { name: 'memory', status: 'skipped', detail: 'switched off' };
  else yield row('memory', [readMemory(file, problems) ? file : `nothing yet in ${file}`], problems);

  const unread = [...IN_PROJECT.map((name) => join(root, name)), ...IN_HOME.map((name) => join(userHome(env), name))];
  const ofUser = join(userHome(env), '.claude/settings.json');
  const leftOut = new Set([
    ...[survey.notes, commandSurvey.notes, roles.unused, await inSubfolders(cwd), unsupported].flat(),
    ...readMcpJson(root).disabled.map((name) => `The server ${name}, which .mcp.json turns off`),
    ...(existsSync(ofUser) ? [`All but the restrictions in ${ofUser}`] : []),
    ...unread.filter((path) => existsSync(path)),
  ]);
  if (leftOut.size > 0) yield { name: 'left out', status: 'skipped', detail: short([...leftOut].join('\n')) };
}
