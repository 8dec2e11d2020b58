// Commit messages, made from the user's prompts.
import type { Ledger } from '../ledger/ledger.ts';

/** How Orca's own prompt to resolve a conflict begins. A journal of format 1 may have it as the user's. */
export const CONFLICT_OPENING = 'Your work conflicts with newer changes on';
const MAX_SUBJECT = 72;
const MAX_BODY = 1000;

/** The first line of the first prompt whose work is not merged yet. */
export function describeWork({ header, userWords }: Ledger, mergedPrompts: number): string {
  const prompt = userWords
    .slice(mergedPrompts)
    .find(({ text, reply }) => !reply && !text.startsWith(CONFLICT_OPENING))?.text;
  // Work with no prompt of its own comes from a resume, an undo or an edit by hand.
  const text = prompt ?? (mergedPrompts > 0 ? `Follow up: ${userWords[0]?.text.trim()}` : header.title);
  return (
    text
      .replaceAll('\0', '')
      .trim()
      .split(/[\r\n]/, 1)[0] || "A session's work"
  );
}

/** A line too long for a subject is cut between words, and given again as the body. */
export function commitMessage(line: string, prefix = ''): string {
  const subject = clip(prefix + line, MAX_SUBJECT);
  return subject === prefix + line ? subject : `${subject}\n\n${clip(line, MAX_BODY)}`;
}

function clip(text: string, max: number): string {
  const characters = Array.from(text.slice(0, 2 * max + 2));
  if (characters.length <= max) return text;
  const space = characters.lastIndexOf(' ', max - 1);
  // Chinese has no spaces to cut at.
  const kept = characters.slice(0, space > max / 2 ? space : max - 1).join('');
  return `${kept.replace(/[\s,;:.]+$/, '')}…`;
}
