// Names for the tasks that a file leaves unnamed. A name must go on meaning the same task as the file is edited.
import type { TaskSpec } from '@orca/protocol';
import { type Draft, firstLine, keyOf } from './backlog-draft.ts';

const SLUG_WORDS = 4;
const SLUG_CHARS_PER_WORD = 10;
const FILLERS = new Set(['a', 'an', 'the', 'to', 'of', 'for', 'in', 'on', 'and', 'with']);
/** Looking for reworded tasks compares each new text with each old one, so it is done only for this many pairs. */
const MAX_PAIRS = 100_000;

type Earlier = Pick<TaskSpec, 'name' | 'prompt'>;

function wordsOf(text: string): string[] {
  const words = keyOf(text.slice(0, 300)).match(/\p{sc=Han}|[\p{L}\p{N}\p{M}]+/gu) ?? [];
  return words.filter((word) => !FILLERS.has(word));
}

export function slugOf(title: string, words = SLUG_WORDS): string {
  const slug = wordsOf(title)
    .slice(0, words)
    .join('-')
    .replace(/(?<=\p{sc=Han})-(?=\p{sc=Han})/gu, '');
  const kept = Array.from(slug).slice(0, words * SLUG_CHARS_PER_WORD);
  return kept.join('').replace(/-$/, '') || 'task';
}

/** The share of words that two titles have in common. */
function likeness(one: Set<string>, other: Set<string>): number {
  let shared = 0;
  for (const word of one) if (other.has(word)) shared++;
  return (2 * shared) / (one.size + other.size || 1);
}

/** Pairs drafts with the earlier tasks that have the same text, then the same title, then a title that is much alike. */
function recognize(drafts: Draft[], earlier: Earlier[]): Map<Draft, string> {
  const found = new Map<Draft, string>();
  const free = new Set(earlier);
  const pair = (draft: Draft, task: Earlier | undefined): void => {
    if (task && !found.has(draft) && free.delete(task)) found.set(draft, task.name);
  };
  for (const textOf of [(prompt: string) => prompt, firstLine]) {
    const byText = new Map<string, Earlier[]>();
    for (const task of [...free].reverse()) {
      const text = textOf(task.prompt);
      if (!byText.get(text)?.push(task)) byText.set(text, [task]);
    }
    for (const draft of drafts) if (!found.has(draft)) pair(draft, byText.get(textOf(draft.prompt))?.pop());
  }
  const rest = drafts.filter((draft) => !found.has(draft));
  if (rest.length * free.size > MAX_PAIRS) return found;
  const titleOf = ({ prompt }: Earlier): Set<string> => new Set(wordsOf(firstLine(prompt)));
  const olds = [...free].map((task) => ({ task, words: titleOf(task) }));
  const pairs = rest.flatMap((draft) => {
    const words = titleOf(draft);
    return olds.map(({ task, words: old }) => ({ draft, task, score: likeness(words, old) }));
  });
  for (const { draft, task } of pairs.filter(({ score }) => score > 0.5).sort((a, b) => b.score - a.score))
    pair(draft, task);
  return found;
}

/** The name of each draft. An unnamed one keeps the name that it has in `earlier`, and never takes another task's. */
export function settleNames(drafts: Draft[], earlier: Earlier[]): Map<Draft, string> {
  const unnamed = drafts.filter((draft) => draft.unnamed);
  const given = new Set(drafts.filter((draft) => !draft.unnamed).map(({ name }) => keyOf(name)));
  const known = recognize(
    unnamed,
    earlier.filter(({ name }) => !given.has(keyOf(name))),
  );
  const taken = new Set([...given, ...earlier.map(({ name }) => keyOf(name))]);
  const uses = new Map<string, number>();
  for (const { name } of unnamed) uses.set(name, (uses.get(name) ?? 0) + 1);
  const counters = new Map<string, number>();
  const fresh = ({ name, prompt }: Draft): string => {
    // Tasks that begin alike are told apart by more of their words, which a reordering does not change.
    const stem = uses.get(name) === 1 && !taken.has(name) ? name : slugOf(firstLine(prompt), 2 * SLUG_WORDS);
    let [chosen, count] = [stem, counters.get(stem) ?? 1];
    while (taken.has(chosen)) chosen = `${stem}-${++count}`;
    counters.set(stem, count);
    taken.add(chosen);
    return chosen;
  };
  return new Map(drafts.map((draft) => [draft, draft.unnamed ? (known.get(draft) ?? fresh(draft)) : draft.name]));
}
