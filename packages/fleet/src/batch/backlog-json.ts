// Reads a backlog that a program printed: GitHub's or GitLab's issues, Task Master's tasks, or Orca's own dry run.
import { listed, messageOf, OrcaError } from '@orca/base';
import { ALLOWANCES } from '@orca/protocol';
import * as z from 'zod';
import { type Draft, type DraftBacklog, quoted } from './backlog-draft.ts';
import { slugOf } from './backlog-names.ts';

/** How many issues `gh issue list` prints unless it is given `--limit`. */
const GH_PAGE = 30;
const OPEN = /^(?:|open(?:ed)?|pending|to.?do|new|ready|backlog|in.?progress|doing|blocked)$/;
const NOT_OPEN = /^(?:done|closed|completed?|finished|resolved|merged|(?:in.)?review|cancell?ed|deferred|dropped)$/;

const text = z.string().nullish();
const id = z.union([z.string(), z.number()]).transform(String);
const ids = z.array(id).nullish();
const step = z.object({
  title: text,
  prompt: text,
  body: text,
  description: text,
  details: text,
  testStrategy: text,
  state: text,
  status: text,
  done: z.boolean().nullish(),
  completed: z.boolean().nullish(),
});
const entry = step.extend({
  name: text,
  number: id.nullish(),
  iid: id.nullish(),
  id: id.nullish(),
  after: ids,
  dependencies: ids,
  depends_on: ids,
  dependsOn: ids,
  subtasks: z.array(step).nullish(),
  verify: text,
  agent: text,
  allow: z.array(z.enum(ALLOWANCES)).optional(),
});
const list = z.object({ title: text, preamble: text, tasks: z.array(z.unknown()) });

export function isJson(source: string, fileName: string): boolean {
  return /\.json$/i.test(fileName) || /^\s*(?:\{\s*["}]|\[\s*(?:[{"]|\]\s*$))/.test(source);
}

export function readJson(source: string, warnings: string[]): DraftBacklog {
  const { title, preamble, tasks } = findList(parse(source));
  const drafts = tasks.map(readEntry);
  if (drafts.length === GH_PAGE && drafts.every(({ name }) => name.startsWith('issue-')))
    warnings.push(`It has ${GH_PAGE} issues, which is where \`gh issue list\` stops. For more, give gh --limit.`);
  return { title: title ?? undefined, preamble: preamble ?? '', drafts, context: [] };
}

function parse(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch (error) {
    throw new OrcaError(`It is not valid JSON: ${messageOf(error)}.`);
  }
}

/** The list itself, an object with `tasks`, or Task Master's object of those, one for each tag. */
function findList(json: unknown): z.infer<typeof list> {
  const direct = list.safeParse(Array.isArray(json) ? { tasks: json } : json).data;
  if (direct) return direct;
  const tags = Object.entries(json ?? {}).filter(([, value]) => list.safeParse(value).success);
  if (tags.length === 1) return list.parse(tags[0]?.[1]);
  if (tags.length === 0) throw new OrcaError('It is JSON, but neither a list of tasks nor an object with "tasks".');
  const names = tags.map(([name]) => quoted(name));
  throw new OrcaError(
    `It has ${tags.length} lists of tasks: ${listed(names, 12)}. Choose one, as in: jq '.[${names[0]}]' FILE | orca batch -`,
  );
}

function whySkipped({ state, status, done, completed }: z.infer<typeof step>, owner: string): string | undefined {
  const word = (status ?? state ?? '').trim().toLowerCase();
  if (done || completed) return 'done';
  if (OPEN.test(word)) return undefined;
  if (NOT_OPEN.test(word)) return word;
  throw new OrcaError(`${owner} has the status ${quoted(word)}. Make it "open" to run it, or "done" to skip it.`);
}

function textOf({ title, prompt, body, description, details, testStrategy }: z.infer<typeof step>): string {
  const parts = [title, prompt, body, description, details, testStrategy && `To test it: ${testStrategy}`];
  return parts
    .flatMap((part) => part?.trim() || [])
    .join('\n\n')
    .replace(/\r\n?/g, '\n');
}

/** Anyone may have written an issue's body, so a `verify:` or `allow:` line in it is only text. */
function readEntry(given: unknown, at: number): Draft {
  const owner = `Entry ${at + 1}`;
  const { data, error } = entry.safeParse(typeof given === 'string' ? { prompt: given } : given);
  if (!data) throw new OrcaError(`${owner} is not a task. ${z.prettifyError({ issues: error.issues.slice(0, 1) })}`);
  const steps = (data.subtasks ?? []).map(
    (each) => `- [${whySkipped(each, owner) ? 'x' : ' '}] ${textOf(each).replace(/\n(?=.)/g, '\n  ')}`,
  );
  const prompt = [textOf(data), steps.join('\n')].filter(Boolean).join('\n\n');
  if (!prompt) throw new OrcaError(`${owner} has no "title", "body", "description" or "prompt" to say what to do.`);
  const issue = data.number ?? data.iid;
  const name = data.name?.trim() || (issue ? `issue-${issue}` : data.id?.replace(/^(?=[\d.]+$)/, 'task-'));
  const after = [data.after, data.dependencies, data.depends_on, data.dependsOn].filter((each) => each != null);
  return {
    name: name || slugOf(prompt.split('\n', 1)[0] ?? ''),
    unnamed: !name,
    labels: [issue ?? data.id ?? []].flat(),
    prompt,
    skipped: whySkipped(data, owner),
    after: after.length > 0 ? after.flat() : undefined,
    verify: data.verify?.trim() || undefined,
    agent: data.agent?.trim() || undefined,
    allow: data.allow,
  };
}
