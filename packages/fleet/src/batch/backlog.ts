// Reads a backlog, in Markdown or JSON, into tasks that are named, ordered and within a batch's limits.
import { stripVTControlCharacters } from 'node:util';
import { OrcaError } from '@orca/base';
import type { Backlog, TaskSpec } from '@orca/protocol';
import { type Draft, firstLine, keyOf } from './backlog-draft.ts';
import { isJson, readJson } from './backlog-json.ts';
import { readMarkdown } from './backlog-markdown.ts';
import { settleNames } from './backlog-names.ts';
import { dependenciesOf } from './backlog-order.ts';

const MAX_TASKS = 2000;
const MAX_NAME = 100;
/** A section's text is repeated in each of its tasks, so the prompts can be larger than the file. */
const MAX_PROMPT_CHARS = 16 * 2 ** 20;

export interface ParsedBacklog {
  backlog: Backlog;
  /** What the file has finished or put aside. */
  skipped: { name: string; why: string }[];
  /** The headings of the sections that are no tasks, and go to every task. */
  context: string[];
  warnings: string[];
}

/**
 * `text` has `\n` line ends. `fileName` is the title if the text has none. With `earlier`, the tasks of a former
 * reading, a task that the file leaves unnamed keeps its name although it was moved or reworded.
 */
export function parseBacklog(
  text: string,
  fileName: string,
  earlier: Pick<TaskSpec, 'name' | 'prompt'>[] = [],
): ParsedBacklog {
  if (text.includes('\0')) throw new OrcaError('It is not text. Save it as Markdown, in UTF-8.');
  const warnings: string[] = [];
  const source = stripVTControlCharacters(text);
  const read = isJson(source, fileName) ? readJson(source, warnings) : readMarkdown(source, warnings);
  const { drafts, preamble, context } = read;
  checkDrafts(drafts);
  const names = settleNames(drafts, earlier);
  const nameOf = (draft: Draft): string => names.get(draft) ?? draft.name;
  const tasks = [...dependenciesOf(read, warnings)].map(([draft, after]): TaskSpec => {
    const { prompt, verify, agent, allow = [] } = draft;
    return {
      name: nameOf(draft),
      prompt,
      after: [...after].map(nameOf),
      ...(verify && { verify }),
      ...(agent && { agent }),
      ...(allow.length > 0 && { allow: [...new Set(allow)] }),
    };
  });
  stagesOf(tasks, read.numbered ? ' Phases and numbered tasks also wait for those above them.' : '');
  const title = (firstLine(read.title ?? '') || fileName).slice(0, 200).toWellFormed();
  const skipped = drafts.flatMap((draft) => (draft.skipped ? { name: nameOf(draft), why: draft.skipped } : []));
  return { backlog: { title, preamble, tasks }, skipped, context, warnings };
}

function checkDrafts(drafts: Draft[]): void {
  const open = drafts.filter(({ skipped }) => !skipped);
  if (drafts.length === 0)
    throw new OrcaError('It holds no tasks. Give each a `## name` heading, or write them as a list.');
  if (open.length === 0) throw new OrcaError('Every task is ticked or closed, so there is nothing to do.');
  if (open.length > MAX_TASKS)
    throw new OrcaError(`It has ${open.length} tasks, and a batch takes ${MAX_TASKS}. Split it.`);
  if (drafts.reduce((sum, { prompt }) => sum + prompt.length, 0) > MAX_PROMPT_CHARS)
    throw new OrcaError(
      "With their sections' text, its tasks come to over 16 MiB. Move that text above the first task.",
    );
  const seen = new Set<string>();
  for (const { name, prompt, unnamed } of open) {
    if (name.length > MAX_NAME) throw new OrcaError(`The name "${name.slice(0, 40)}…" is over ${MAX_NAME} characters.`);
    if (!prompt) throw new OrcaError(`Task "${name}" does not say what to do.`);
    if (unnamed) continue;
    if (seen.has(keyOf(name))) throw new OrcaError(`Two tasks are named "${name}". Rename one.`);
    seen.add(keyOf(name));
  }
}

/** For tasks that a program made, and that no parser has therefore checked. */
export function checkTasks(tasks: TaskSpec[]): void {
  if (tasks.length > MAX_TASKS) throw new OrcaError(`A batch takes ${MAX_TASKS} tasks, not ${tasks.length}. Split it.`);
  const names = new Set<string>();
  for (const { name } of tasks) {
    if (names.has(name)) throw new OrcaError(`Two tasks are named "${name}". Rename one.`);
    names.add(name);
  }
  for (const { name, after } of tasks) {
    const unknown = after.find((each) => !names.has(each));
    if (unknown !== undefined) throw new OrcaError(`Task "${name}" is after "${unknown}", which is not a task.`);
  }
  stagesOf(tasks);
}

/** For each task, the length of the longest chain that ends in it: 1 if it can start at once. Refuses a cycle. */
export function stagesOf(tasks: TaskSpec[], hint = ''): Map<string, number> {
  const after = new Map(tasks.map((task) => [task.name, task.after]));
  const stages = new Map<string, number>();
  const path = new Set<string>();
  const visit = (name: string): number => {
    let stage = stages.get(name);
    if (stage !== undefined) return stage;
    if (path.has(name)) {
      const cycle = [...[...path].slice([...path].indexOf(name)), name].join(' after ');
      throw new OrcaError(`These tasks wait for one another in a cycle: ${cycle.slice(0, 1000)}.${hint}`);
    }
    path.add(name);
    stage = 1;
    for (const each of after.get(name) ?? []) stage = Math.max(stage, visit(each) + 1);
    path.delete(name);
    stages.set(name, stage);
    return stage;
  };
  for (const { name } of tasks) visit(name);
  return stages;
}
