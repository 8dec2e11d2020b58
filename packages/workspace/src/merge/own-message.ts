// What a session's own commits say, for the one commit that replaces them.
import { toText } from '../git/names.ts';
import { fields } from '../git/output.ts';
import type { Git } from '../repository/repository.ts';
import type { Work } from '../repository/work.ts';

export interface OwnMessage {
  /** Each commit's message less its trailers, oldest first, so that the first gives the subject. */
  text: string;
  trailers: string[];
}

/** The message under which Orca commits a task's files, before it hands the task a merge. */
export const TASK_WORK = "A task's work";
/** Only Orca may say what it has measured. */
const ORCAS_TRAILER = /^Orca-(?:Evidence|Task|Session) *:.*\n?/gim;
const MAX_TEXT_CHARS = 20_000;
const MAX_TRAILERS = 200;

/** Undefined if the session has made no commit. */
export async function ownMessage(
  git: Git,
  { start, head }: Pick<Work, 'start' | 'head'>,
): Promise<OwnMessage | undefined> {
  if (head === start) return undefined;
  const format = ['--encoding=UTF-8', '--no-show-signature', '--format=%B%x00%(trailers)%x00%(trailers:only,unfold)'];
  const range = ['--first-parent', '--no-merges', '--reverse', `${start}..${head}`, '--'];
  const output = fields(toText(await git(['log', '-z', ...format, ...range])));
  const [texts, trailers] = [new Set<string>(), new Set<string>()];
  for (let at = 0; at < output.length; at += 3) {
    const [whole = '', block = '', own = ''] = output.slice(at, at + 3);
    // A last paragraph may mix trailers with other lines, and those stay in the text.
    const prose = block.replace(/^[\w-]+ *:.*\n?(?:[ \t].*\n?)*/gm, '');
    const text = whole.slice(0, whole.lastIndexOf(block)) + prose;
    texts.add(text.replace(ORCAS_TRAILER, '').trim());
    for (const trailer of own.replace(ORCAS_TRAILER, '').split('\n')) if (trailer) trailers.add(trailer);
  }
  const text = [...texts].filter((each) => each && each !== TASK_WORK).join('\n\n');
  if (!text) return undefined;
  return { text: text.slice(0, MAX_TEXT_CHARS).toWellFormed(), trailers: [...trailers].slice(0, MAX_TRAILERS) };
}

/** `text` ends with those of the trailers that it lacks, as one paragraph with any that it has. */
export function withTrailers(text: string, trailers: string[] = []): string {
  const lines = new Set(text.split('\n'));
  const missing = trailers.filter((trailer) => !lines.has(trailer));
  const hasBlock = /\n(?:\n[\w-]+: .*)+$/.test(text.trimEnd());
  return missing.length > 0 ? `${text.trimEnd()}${hasBlock ? '\n' : '\n\n'}${missing.join('\n')}` : text;
}
