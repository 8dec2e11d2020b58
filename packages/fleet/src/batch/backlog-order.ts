// Which tasks each one waits for: by its `after:` lines, by its phase or number, and by what the text states.
import { listed, OrcaError } from '@orca/base';
import { type Draft, type DraftBacklog, keyOf, quoted } from './backlog-draft.ts';

/** Two phases of 300 tasks each come to 90,000. */
const MAX_DEPENDENCIES = 200_000;

const NUMBER = '\\d{1,7}(?:\\.\\d{1,3}){0,3}[a-z]?';
/** `T001`, `#12`, `PAY-7`, `Task 3` or `Phase 2`. A bare number counts unless a word follows, as in "3 services". */
const ONE = `(?:(?:T-?|#|[a-z]{2,10}-|(?:task|issue|phase|stage|step|milestone)s? [T#]?)${NUMBER}\\b|${NUMBER}(?= ?(?:$|[,;)&*\`–-]|\\.(?!\\d))| and | to ))`;
const THROUGH = ' ?(?:[–-]|\\.\\.|to|through) ?';
const MANY = `${ONE}(?:[*\`]{0,2}(?:${THROUGH}|,? (?:and|&) |[,，、/+] ?)[*\`]{0,2}${ONE}){0,100}`;
const REFERENCE = new RegExp(`(${ONE})(?:${THROUGH}(${ONE}))?`, 'gim');
const NEEDS = 'depends? (?:up)?on|dependent on|dependenc(?:y|ies)|blocked by|依赖于?';
const GAP = '[*_:： `]{1,8}';
/** "depends on T001, T002". The looser words of the second group count only where they name a task. */
const STATED = new RegExp(
  `(?<![a-z]|not |n't |longer )(?:(${NEEDS})|after|requires|needs|prerequisites?)${GAP}(${MANY})`,
  'gim',
);
/** "Depends on: the login page", on a line of its own or in brackets. */
const STATED_BY_NAME = /(?:^[ \t*_-]{0,12}|\()(?:depends on|blocked by)[*_:： ]{1,6}([^\n()]{1,500})/gim;
const NO_NAME = new RegExp(`^(?:\`?${ONE}|none|nothing|n/a|-)`, 'im');
/** "T005 depends on T003" or "T003 blocks T005", in text that belongs to no task. */
const RELATION = new RegExp(
  `(?<![\\w.-])(${MANY})${GAP}(?:is |are )?(?:(blocks?|before)|${NEEDS}|requires?|after)${GAP}(${MANY})`,
  'gim',
);

/** One spelling for each label: `T001` is `t1`, and `Task 3`, `task-3` and `#3` are all `3`. */
function labelKey(label: string): string {
  return keyOf(label)
    .replace(/^(?:(?:task|issue|iteration)s?[ -])?#?/, '')
    .replace(/^(phase|stage|step|milestone)s /, '$1 ')
    .replace(/^t-?0*(?=\d)/, 't');
}

/** The labels in "T001, T004-T006" or "phases 1 and 2", as written but for those that a range or a plural implies. */
function referencesIn(text: string): string[] {
  let word = '';
  return [...text.matchAll(REFERENCE)].flatMap(([, from = '', to = '']) => {
    const first = /^\d/.test(from) ? word + from : from;
    word = /^[a-z]+ /i.exec(first)?.[0] ?? '';
    const [, prefix = '', digits = ''] = /^(.*?)(\d+)$/.exec(first) ?? [];
    const length = Number(/\d+$/.exec(to)?.[0]) - Number(digits) + 1;
    if (!(length > 1 && length <= 200)) return to ? [first, to] : first;
    return Array.from({ length }, (_, at) => prefix + String(Number(digits) + at).padStart(digits.length, '0'));
  });
}

function withoutCode(text: string): string {
  let isCode = false;
  const lines = text.split('\n').filter((line) => {
    if (/^\s*(?:```|~~~)/.test(line)) isCode = !isCode;
    return !isCode;
  });
  return lines.join('\n').replaceAll('\u00A0', ' ');
}

/** The tasks that each open task waits for. One that is skipped is waited for by none. */
export function dependenciesOf(
  { drafts, preamble, numbered }: DraftBacklog,
  warnings: string[],
): Map<Draft, Set<Draft>> {
  const open = drafts.filter(({ skipped }) => !skipped);
  const after = new Map(open.map((draft) => [draft, new Set<Draft>()]));
  const byName = new Map(drafts.flatMap((draft) => (draft.place ? [[draft.place, draft]] : [])));
  const byLabel = new Map<string, Draft[]>();
  for (const draft of drafts) {
    // A finished task may share its name with an open one, which is then the one meant.
    if (!draft.skipped || !byName.has(keyOf(draft.name))) byName.set(keyOf(draft.name), draft);
    for (const key of new Set(draft.labels.map(labelKey)))
      if (!byLabel.get(key)?.push(draft)) byLabel.set(key, [draft]);
  }
  let count = 0;
  const spend = (dependencies: number): void => {
    count += dependencies;
    if (count > MAX_DEPENDENCIES)
      throw new OrcaError(`Its tasks have over ${MAX_DEPENDENCIES} dependencies between them. Split it by phase.`);
  };
  const named = (name: string): Draft[] | undefined => {
    spend(1);
    const draft = byName.get(keyOf(name));
    return draft ? [draft] : byLabel.get(labelKey(name));
  };
  /** Names are parted by commas, or by spaces where that is the only reading. */
  const namesIn = (value: string): string[] =>
    (named(value) ? [value] : value.split(/[,，、]/).filter((part) => part.trim())).flatMap((part) => {
      const words = part.trim().split(/\s+/);
      return !named(part) && words.every(named) ? words : part.trim();
    });
  const unknown = (draft: Draft, name: string): string =>
    `Task "${draft.name}" is after ${quoted(name)}, which is not a task.`;
  const refuse = (draft: Draft, name: string): never => {
    const names = drafts.map((each) => each.name);
    throw new OrcaError(`${unknown(draft, name)} There are: ${listed(names, 12)}.`);
  };

  const link = (draft: Draft, others: Draft[]): void => {
    spend(others.length + 1);
    for (const other of others) if (!other.skipped) after.get(draft)?.add(other);
  };
  /** A task's text may speak of its own steps, or of its own phase. */
  const linkStated = (draft: Draft, others: Draft[]): void => link(draft, others.includes(draft) ? [] : others);

  const waves: Draft[][] = [];
  for (const draft of open) if (draft.wave !== undefined) (waves[draft.wave] ??= []).push(draft);
  for (const draft of open) {
    for (const name of draft.after?.flatMap(namesIn) ?? []) link(draft, named(name) ?? refuse(draft, name));
    if (draft.after) continue;
    if (draft.wave !== undefined) link(draft, waves[draft.wave - 1] ?? []);

    const text = withoutCode(draft.prompt);
    const missing = new Set<string>();
    for (const [, isPlain, references = ''] of text.matchAll(STATED))
      for (const name of referencesIn(references)) {
        const isBare = /^\d+$/.test(name);
        const found = isBare && !isPlain ? undefined : named(name);
        linkStated(draft, found ?? []);
        if (found || !isPlain) continue;
        if (numbered && /^t(?:ask |-?\d)/i.test(name)) refuse(draft, name);
        missing.add(name);
      }
    for (const [, value = ''] of text.matchAll(STATED_BY_NAME)) {
      if (NO_NAME.test(value)) continue;
      for (const name of namesIn(value.trim().replace(/\.$/, ''))) {
        linkStated(draft, named(name) ?? []);
        if (!named(name)) missing.add(name);
      }
    }
    const [first] = missing;
    if (first) warnings.push(`${unknown(draft, first)} It will not wait for that.`);
  }
  for (const [, left = '', blocks, right = ''] of withoutCode(preamble).matchAll(RELATION)) {
    const [later, earlier] = (blocks ? [right, left] : [left, right]).map((side) =>
      referencesIn(side).flatMap((name) => (/^\d+$/.test(name) ? [] : (named(name) ?? []))),
    );
    for (const draft of later ?? []) linkStated(draft, draft.after ? [] : (earlier ?? []));
  }
  return after;
}
