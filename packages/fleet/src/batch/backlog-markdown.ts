// Turns the sections or list items of a Markdown backlog into tasks, and the rest of it into their context.
import { OrcaError } from '@orca/base';
import type { Allowance } from '@orca/protocol';
import type { MarkedToken, Tokens } from 'marked';
import {
  allowances,
  type Draft,
  type DraftBacklog,
  EXACT_FIELD,
  firstLine,
  plain,
  quoted,
  readField,
  readFields,
} from './backlog-draft.ts';
import { boxesIn, kindOfTitle, nameOfNumber, phaseOf, readMarks, readNumber, ticketOf } from './backlog-marks.ts';
import { slugOf } from './backlog-names.ts';
import {
  ancestry,
  blocksOf,
  isList,
  isTop,
  layoutOf,
  outlineOf,
  type Section,
  sourceOf,
  titleOf,
  within,
} from './backlog-outline.ts';

/** A draft, with what decides its place in the order. */
interface Placed {
  draft: Draft;
  section: Section;
  /** It is numbered or is a phase, and so follows the one before it. */
  sequential?: boolean;
  /** It is marked `[P]`, and runs beside its neighbours that are. */
  parallel?: boolean;
}

export function readMarkdown(text: string, warnings: string[]): DraftBacklog {
  const root = outlineOf(text);
  const layout = layoutOf(root);
  const placed =
    'lists' in layout
      ? readItems(root, layout.lists, layout.flat, warnings)
      : readSections(root, layout.sections, layout.ownFormat, warnings);
  if (!('ownFormat' in layout && layout.ownFormat)) assignWaves(placed, 'sections' in layout);

  // What stands above the tasks, or apart from them, goes to all. A group's own text went to its tasks.
  const isTask = (section: Section): boolean => 'sections' in layout && layout.sections.has(section);
  const groups = new Set(placed.flatMap(({ section }) => ancestry(section)));
  const shared = within(root).filter((section) =>
    groups.has(section) ? isTop(section) && !isTask(section) : !ancestry(section).some(isTask),
  );
  const blocks = shared.flatMap(({ heading, blocks }) => (heading ? [heading, ...blocks] : blocks));
  const prose = 'lists' in layout ? blocks.filter((block) => !layout.lists.has(block)) : blocks;
  const { preamble, allow } = readPreamble(prose);
  const drafts = placed.map(({ draft }) => ({ ...draft, allow: [...allow, ...(draft.allow ?? [])] }));
  const isFirstTitle = ({ heading }: Section, at: number): boolean => at === 0 && heading?.depth === 1;
  const titled = root.blocks.find((block) => block.type === 'heading') ?? root.children.find(isFirstTitle)?.heading;
  const context = shared.filter((section) => !groups.has(section) && groups.has(section.parent ?? root)).map(titleOf);
  const numbered = placed.some(({ sequential }) => sequential);
  return { title: titled?.text, preamble, drafts, context, numbered };
}

/** The text for every task, less its `allow:` lines, which count for them all. */
function readPreamble(blocks: MarkedToken[]): { preamble: string; allow: Allowance[] } {
  const allow = new Set<Allowance>();
  const rest = blocks.map((block) => {
    const { type, raw } = block;
    if (type !== 'paragraph' && type !== 'list' && type !== 'heading') return block;
    const kept: string[] = [];
    for (const line of raw.split('\n')) {
      const { field, value } = readField(line);
      if (field !== 'allow') kept.push(line);
      else for (const each of allowances('The text before the first task', value)) allow.add(each);
    }
    return { ...block, raw: kept.join('\n') };
  });
  return { preamble: sourceOf(rest), allow: [...allow] };
}

/** What the sections around a task say of it. */
interface Group {
  labels: string[];
  skipped?: string;
  text: string;
}

/** Concatenation shares a group's text among its tasks, where `join` would copy it before their size has been checked. */
function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.reduce<string>((text, part) => (text && part ? `${text}\n\n${part}` : text || part || ''), '');
}

/** `lists` hold tasks, and so are no part of a group's text. */
function groupsOf(root: Section, lists?: Set<MarkedToken>): Map<Section | undefined, Group> {
  const groups = new Map<Section | undefined, Group>();
  for (const section of within(root).filter((each) => !isTop(each))) {
    const outer = groups.get(section.parent);
    const { text, skipped } = readMarks(titleOf(section));
    const kind = kindOfTitle(text);
    const prose = sourceOf(section.blocks.filter((block) => block.type !== 'hr' && !lists?.has(block)));
    groups.set(section, {
      labels: [outer?.labels ?? [], phaseOf(text)?.label ?? []].flat(),
      skipped: outer?.skipped ?? (skipped || kind === 'finished' ? `under ${quoted(text)}` : undefined),
      text: paragraphs(outer?.text, !kind && `Part of: ${text}`, prose),
    });
  }
  return groups;
}

function readSections(root: Section, sections: Set<Section>, ownFormat: boolean, warnings: string[]): Placed[] {
  const groups = groupsOf(root);
  return [...sections].map((section) => {
    const { text: heading, skipped: marked } = readMarks(titleOf(section));
    const { number, parallel, text: title } = readNumber(plain(heading));
    const group = groups.get(section.parent);
    // A `##` heading is its task's name. Below that level, a number is the name and the words go to the prompt.
    const isNested = section.heading?.depth !== 2;
    const name = isNested && number ? nameOfNumber(number) : plain(heading);
    if (!name) throw new OrcaError('A `##` heading is empty. Give its task a name.');

    const blocks = blocksOf(section).filter(({ type }) => type !== 'space' && type !== 'hr');
    const boxes = blocks.filter(isList).flatMap(({ raw }) => boxesIn(raw));
    // In Orca's format, text below a ticked list may be what is still to do.
    const isTicked = boxes.length > 0 && !boxes.includes(false) && (!ownFormat || isList(blocks.at(-1)));
    const isFinished = !ownFormat && kindOfTitle(heading) === 'finished';
    const skipped = marked ?? group?.skipped ?? (isTicked || isFinished ? 'ticked' : undefined);
    const body = sourceOf(blocksOf(section));
    const fields = skipped ? { prompt: body } : readFields(name, body, warnings);
    const own = isNested && number ? [title, fields.prompt] : [fields.prompt || heading];
    const prompt = paragraphs(...own, group?.text);
    const phase = phaseOf(heading)?.label;
    const labels = [number, ticketOf(heading), phase, ...(group?.labels ?? [])].flatMap((label) => label ?? []);
    const sequential = phase !== undefined || (number !== undefined && (isNested || boxes.length > 0));
    return { draft: { ...fields, name, labels, prompt, skipped }, section, sequential, parallel };
  });
}

function readItems(root: Section, lists: Set<MarkedToken>, flat: boolean, warnings: string[]): Placed[] {
  const groups = groupsOf(root, lists);
  const items = within(root).flatMap((section) => {
    const own = section.blocks.filter(isList).filter((list) => lists.has(list));
    return own.flatMap((list) => list.items.map((item) => ({ section, ...readMarks(itemText(item)) })));
  });
  const numbers = items.flatMap(({ text }) => readNumber(text).number ?? []);
  // One "2.0 release notes" among plain items is no numbering. Numbers that start again in each section name nothing.
  const isNumbering = numbers.length > 1 && numbers.length * 2 >= items.length;
  const areNames = new Set(numbers).size === numbers.length;

  return items.flatMap(({ section, boxed, skipped: marked, text: whole }, at) => {
    if (!whole.trim()) return [];
    const group = groups.get(section);
    const read = readNumber(whole);
    const isId = /^t/i.test(read.number ?? '');
    const isWords = read.number !== undefined && !isId && !isNumbering;
    const { number, parallel, text } = isWords ? { number: undefined, parallel: false, text: whole } : read;
    const given = number && (isId || areNames) ? nameOfNumber(number) : ticketOf(text);
    const place = `task-${at + 1}`;
    const boxes = boxed ? [] : boxesIn(text);
    const skipped = marked ?? group?.skipped ?? (boxes.length > 0 && !boxes.includes(false) ? 'ticked' : undefined);
    const fields = skipped ? { prompt: text } : readFields(given ?? place, hoistFields(text || whole), warnings);
    const name = given ?? (flat ? place : slugOf(firstLine(fields.prompt)));
    const steps = Array.from(
      text.matchAll(/^[ \t]*[-*+] \[.\]\*? (.{1,40})/gm),
      ([, step = '']) => readNumber(step).number,
    );
    const draft: Draft = {
      ...fields,
      name,
      unnamed: !given,
      labels: [number, ...steps, ...(group?.labels ?? [])].flatMap((label) => label ?? []),
      place: flat ? place : undefined,
      prompt: fields.prompt && paragraphs(fields.prompt, group?.text),
      skipped,
    };
    return { draft, section, sequential: number !== undefined, parallel };
  });
}

/** An item's text, with the box that the lexer took off it. */
function itemText({ task, checked, text }: Tokens.ListItem): string {
  return task ? `[${checked ? 'x' : ' '}] ${text}` : text;
}

/** An item's first line is its title, so Orca's lines may come just below it. */
function hoistFields(text: string): string {
  const [title = '', ...lines] = text.split('\n');
  const end = lines.findIndex((line) => !EXACT_FIELD.test(line));
  const count = end < 0 ? lines.length : end;
  return [...lines.slice(0, count), title, ...lines.slice(count)].join('\n');
}

/** Each phase follows the one before. Within one, numbered tasks go one by one, and others all at once. */
function assignWaves(placed: Placed[], areSections: boolean): void {
  let wave = 0;
  let last: { phase?: Section; group?: Section; isAlone: boolean } | undefined;
  for (const { draft, section, sequential, parallel } of placed) {
    const holder = (areSections && section.parent) || section;
    // A task that is a section is a phase only if it says so: "## 2. Rename" is just a name.
    const phase = phaseOf(titleOf(section))?.label ? section : ancestry(holder).find((each) => phaseOf(titleOf(each)));
    if (draft.skipped || !(phase ?? sequential)) continue;
    if (phase && last?.phase) checkPhaseOrder(last.phase, phase);
    const isAlone = sequential === true && !parallel;
    // `[P]` reaches no further than its own heading: a phase's tests come before its implementation.
    const group = sequential ? holder : phase;
    if (isAlone || last?.isAlone || group !== last?.group) wave++;
    draft.wave = wave;
    last = { phase, group, isAlone };
  }
}

function checkPhaseOrder(above: Section, below: Section): void {
  const [first, second] = [phaseOf(titleOf(above)), phaseOf(titleOf(below))];
  if (above.parent !== below.parent || !first?.label || !second?.label || !(first.number > second.number)) return;
  throw new OrcaError(
    `${quoted(titleOf(above))} stands above ${quoted(titleOf(below))}, so either may be meant first. Reorder or renumber them.`,
  );
}
