// What people put on a heading or a list item to say what it is: a box, a tick, a number, or a well-known title.
import { OrcaError } from '@orca/base';
import { firstLine, quoted } from './backlog-draft.ts';

const BOX = /^\[([ xX✓✔~/?>!-]?)\]\*?(?=\s|$)\s*/;
const TICK = '(?:[✅✔☑✓]\\uFE0F?|[[(](?:done|completed?|finished)[\\])])';
const TICK_BEFORE = new RegExp(`^(?:${TICK}|done:)\\s*`, 'i');
const TICK_AFTER = new RegExp(`\\s?${TICK}(?: ?\\(?(?:done|completed?|\\d{4}-\\d\\d-\\d\\d)\\)?)?[*_]{0,2}$`, 'i');
/** What may follow struck text without replacing it, as in "~~Use Redis~~ (not needed)". */
const REMARK = /^\s*(?:$|[.([✅❌–—-]|(?:done|fixed|dropped|cancell?ed)\b)/i;

/** `T001`, `Task 3:`, `1.2` or `3.`, with any emphasis around it. */
const NUMBER =
  /^(\*\*|`|\[)?(T-?\d{1,6}[a-z]?(?:\.\d{1,3})?|(?:task|iteration)\s\d{1,6}(?:\.\d{1,3})?[a-z]?|\d{1,4}(?:\.\d{1,3}){1,3}[a-z]?|\d{1,4}[a-z]?(?=[.)]))[.:)]?(\*\*|`|\])?[.:]?(?:\s+[–—-])?(?:\s+|$)/i;
/** A tracker's key, as in `PAY-12: …` or `[PAY-12] …`. Without the colon or brackets it could be "UTF-8 support". */
const TICKET = /^(?:\*\*)?(?:\[([A-Z]{2,10}-\d{1,7})\]|([A-Z]{2,10}-\d{1,7})(?:\*\*)?:)/;
const TAGS = /^(?:\[(?:P|US\d{1,3})\]\s*){1,4}/;
const PHASE =
  /^(?:(phase|stage|step|milestone|sprint|wave|part|week) ?(\d{1,4}(?:\.\d{1,3})?|[a-z]\b|[ivx]{2,4}\b)|(\d{1,3})[a-z]?[.)] |(?:final|last) phase|(?:第.{1,3}阶段|阶段 ?\S))/;

const TITLES = {
  /** Its items are tasks. */
  list: /^(?:(?:open |remaining |implementation )?(?:tasks?|steps)|task list|to[ -]?dos?|backlog|in[ -]progress|doing|next(?: steps| up)?|up next|任务|待办)$/,
  finished: /^(?:done|completed?|finished|shipped|archived?|cancell?ed|已完成)(?: tasks| items| work)?$/,
  /** It is about the tasks, or about work that is not wanted now. */
  context:
    /^(?:overview|(?:implementation |technical |general )?notes?(?: (?:on|about|for) .*)?|summary|background|context|introduction|about|goals?|non-goals|motivation|rationale|scope|out of scope|assumptions|constraints|conventions|guidelines|references|resources|links|see also|glossary|legend|(?:table of )?contents|open questions|risks|dependencies|prerequisites|(?:success|acceptance) criteria|definition of done|validation (?:checklist|commands)|post-completion|future(?: work| considerations| enhancements)?|later|someday|icebox|deferred|won['’]?t (?:do|fix)|概述|背景|备注|说明)$/,
};

export interface Marked {
  /** Without its box or tick. */
  text: string;
  boxed: boolean;
  skipped?: string;
}

/** Reads the marks on the first line of a heading or an item. */
export function readMarks(source: string): Marked {
  const [box = '', mark = ''] = BOX.exec(source) ?? [];
  if (/[~/?>!-]/.test(mark))
    throw new OrcaError(
      `${quoted(source)} has the box [${mark}], which means "started" in some tools and "cancelled" in others. ` +
        'Make it [ ] to run it, or [x] to skip it.',
    );
  const whole = source.slice(box.length);
  const line = firstLine(whole).trimEnd();
  const unticked = line.replace(TICK_BEFORE, '').replace(TICK_AFTER, '');
  const [, number = '', struck, rest = ''] = /^((?:\S{1,12} )??)~~(.+?)~~(.*)$/.exec(unticked) ?? [];
  const isStruck = struck !== undefined && (!number || NUMBER.test(number));
  const isTicked = mark.trim() !== '' || unticked !== line;
  if (isStruck && !isTicked && !REMARK.test(rest))
    throw new OrcaError(
      `${quoted(line)} is partly struck out, so it may be dropped or reworded. Strike all of it, or delete the struck words.`,
    );
  const skipped = isTicked ? 'ticked' : isStruck ? 'struck out' : undefined;
  const text = skipped ? (isStruck ? number + struck : unticked) + whole.slice(line.length) : whole;
  return { text, boxed: box !== '', skipped };
}

/** Whether each box in the text, at any depth, is ticked. */
export function boxesIn(source: string): boolean[] {
  return Array.from(
    source.matchAll(/^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[([ xX✓✔~/?>!-]?)\](?!\()[ \t*]*(✅|~~)?/gm),
    (box) => Boolean(box[2] ?? /[xX✓✔]/.test(box[1] ?? '')),
  );
}

/** Splits "T012 [P] Add the model" into its number, whether it may run beside its neighbours, and its text. */
export function readNumber(source: string): { number?: string; parallel: boolean; text: string } {
  const [early = ''] = TAGS.exec(source) ?? [];
  const [prefix = '', opening, number, closing] = NUMBER.exec(source.slice(early.length)) ?? [];
  const rest = source.slice(early.length + prefix.length);
  const [tags = ''] = TAGS.exec(rest) ?? [];
  const reopened = opening && !closing ? opening : '';
  return { number, parallel: (early + tags).includes('[P]'), text: reopened + rest.slice(tags.length) };
}

/** `T001` and `1.2` are names as they stand. `3` and `Task 3` give `task-3`. */
export function nameOfNumber(number: string): string {
  return number.replace(/^(?:task|iteration)\s|^(?=\d+[a-z]?$)/i, 'task-');
}

export function ticketOf(text: string): string | undefined {
  const [, bracketed, bare] = TICKET.exec(text) ?? [];
  return bracketed ?? bare;
}

/** A heading in lower case, without emoji or emphasis. */
function wordsOf(heading: string): string {
  return heading
    .slice(0, 200)
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/[^\p{L}\p{N}\p{P} ]|[*_]/gu, '')
    .trim();
}

export function kindOfTitle(heading: string): keyof typeof TITLES | undefined {
  const title = wordsOf(heading).replace(/\s*(?:\(.*\)|[:：])$/, '');
  return (['list', 'finished', 'context'] as const).find((kind) => TITLES[kind].test(title));
}

/** `label` is what the text calls it, such as "phase 2". A heading that is only numbered has none. */
export function phaseOf(heading: string): { label?: string; number: number } | undefined {
  const match = PHASE.exec(wordsOf(heading));
  if (!match) return undefined;
  const [, word, ordinal, bare] = match;
  return { label: word && `${word} ${ordinal}`, number: Number.parseInt(ordinal ?? bare ?? '', 10) };
}
