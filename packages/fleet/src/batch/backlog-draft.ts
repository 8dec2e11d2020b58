// A task as its file gives it, before its name is settled and its dependencies are resolved, and Orca's own lines in it.
import { OrcaError } from '@orca/base';
import { ALLOWANCES, type Allowance } from '@orca/protocol';

export interface Draft {
  name: string;
  /** The file gives it no name or number, so Orca made `name` from its place or its first words. */
  unnamed?: boolean;
  /** What else the file may call it, such as `T001` or `Phase 2`. Several tasks may share a label. */
  labels: string[];
  /** Its name by position in a plain list, which `after:` takes even if it has a better one. */
  place?: string;
  prompt: string;
  /** Why it is not to be run. */
  skipped?: string;
  /** The values of its `after:` lines. They replace the order that `wave` implies. */
  after?: string[];
  /** Tasks of one wave run together, once the wave before has landed. A task in no wave waits for none. */
  wave?: number;
  verify?: string;
  agent?: string;
  allow?: Allowance[];
}

export interface DraftBacklog {
  title?: string;
  preamble: string;
  drafts: Draft[];
  /** The headings of the sections that went into the preamble. */
  context: string[];
  /** The tasks are numbered, so "depends on T009" is a mistake if there is no T009. */
  numbered?: boolean;
}

type Field = 'after' | 'verify' | 'agent' | 'allow';

/** As in `after: a`, `- After: a` or `**after:** a`. */
const FIELD = /^\s*(?:[-*+]\s+)?[*_]{0,2}(after|verify|agent|allow)[*_]{0,2}\s*[:：](?:[*_]{1,2}(?=\s))?(.*)$/i;
/** Below other text only this spelling counts, since "- After: the page loads" is prose there. */
export const EXACT_FIELD = /^(?:after|verify|agent|allow):/;

export function readField(line: string): { field?: Field; value: string } {
  const [, label, text = ''] = FIELD.exec(line) ?? [];
  return { field: label?.toLowerCase() as Field | undefined, value: text.trim().replace(/^`([^`]+)`$/, '$1') };
}

/** Takes the lines that begin a task's text. What remains is its prompt. */
export function readFields(name: string, text: string, warnings: string[]): Pick<Draft, 'prompt' | Field> {
  const lines = text.split('\n');
  const end = lines.findIndex((line) => line.trim() && !FIELD.test(line));
  const rest = end < 0 ? [] : lines.slice(end);
  const task: Pick<Draft, 'prompt' | Field> = { prompt: rest.join('\n').trim() };
  for (const line of lines.slice(0, lines.length - rest.length)) {
    const { field, value } = readField(line);
    if (!field) continue;
    if (field === 'after') (task.after ??= []).push(value);
    else if (field === 'allow') (task.allow ??= []).push(...allowances(`Task "${name}"`, value));
    else if (!value) throw new OrcaError(`Task "${name}" has an empty \`${field}:\`.`);
    else if (task[field]) throw new OrcaError(`Task "${name}" has two \`${field}:\` lines.`);
    else task[field] = value;
  }
  const late = rest.find((line) => EXACT_FIELD.test(line));
  if (late) warnings.push(`In task "${name}", ${quoted(late)} is only text. To make it count, put it first.`);
  return task;
}

export function allowances(owner: string, value: string): Allowance[] {
  const words = new Set(value.toLowerCase().match(/[^\s,，、`]+/g));
  const named = ALLOWANCES.filter((allowance) => words.has(allowance));
  if (named.length > 0 && named.length === words.size) return named;
  throw new OrcaError(`${owner} has ${quoted(`allow: ${value}`)}. That line takes ${ALLOWANCES.join(', ')}, or both.`);
}

export function firstLine(text: string): string {
  return text.split('\n', 1)[0] ?? '';
}

/** Enough of a line to find it in the file. */
export function quoted(text: string): string {
  const line = firstLine(text.trim());
  return `"${line.length > 60 ? `${line.slice(0, 60).toWellFormed()}…` : line}"`;
}

/** Without the emphasis or code marks around it. */
export function plain(name: string): string {
  const spaced = name.trim().replace(/\s+/g, ' ');
  return spaced.replace(/^(`|\*\*?|__)(.+)\1$/, '$2');
}

export function keyOf(name: string): string {
  return plain(name).normalize('NFC').toLowerCase();
}
