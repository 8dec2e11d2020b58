import type { DiffRow } from '../text/diff.ts';

/** The user's comment on one line of a diff, or on the whole. */
export interface Comment {
  /** Empty for the whole. */
  path: string;
  /** Unset for a change that has no lines, such as a rename. */
  number?: number;
  /** The line, with its sign. */
  code: string;
  text: string;
}

const MAX_QUOTED_CHARS = 300;

export type Place = Omit<Comment, 'text'>;
export const WHOLE: Place = { path: '', code: '' };

export function placeOf(path: string, { number, text }: DiffRow): Place {
  return { path, number, code: text };
}

export function isAt(comment: Comment, { path, number, code }: Place): boolean {
  return comment.path === path && comment.number === number && comment.code === code;
}

/** All the comments as one message, in the order of the files and their lines. */
export function commentsMessage(comments: readonly Comment[]): string {
  const ordered = comments.toSorted((a, b) => a.path.localeCompare(b.path) || (a.number ?? 0) - (b.number ?? 0));
  const parts = ordered.map(({ path, number, code, text }) => {
    if (number === undefined) return path ? `${path}\n${text}` : text;
    const quoted = code.slice(1, MAX_QUOTED_CHARS).toWellFormed();
    return `${path}:${number}${code.startsWith('-') ? ' (a removed line)' : ''}\n> ${quoted}\n${text}`;
  });
  return ['Address these review comments on your changes.', ...parts].join('\n\n');
}
