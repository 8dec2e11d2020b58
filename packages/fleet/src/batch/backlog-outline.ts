// A Markdown backlog as a tree of sections, and the choice of which of its parts are the tasks.
import { OrcaError } from '@orca/base';
import type { MarkedToken, Tokens } from 'marked';
import { firstLine, plain, quoted, readField } from './backlog-draft.ts';
import { boxesIn, kindOfTitle, phaseOf, readNumber } from './backlog-marks.ts';
import { topLevelBlocks } from './markdown-blocks.ts';

const FRONT_MATTER = /^---\n\n*(?:[\w-]+:.*\n+)(?:[\w-]+:.*\n+|[ \t]+\S.*\n+)*---\n/;
/** A name as Orca's own format has them, such as `rename-total`. */
const SLUG = /^[a-z\d][a-z\d._/-]*$/;

export interface Section {
  /** Undefined for the top of the file. */
  heading?: Tokens.Heading;
  parent?: Section;
  /** The blocks above its first subsection. */
  blocks: MarkedToken[];
  children: Section[];
}

/** Which parts of the file are its tasks: some sections, or the items of some lists. */
export type Layout =
  | { sections: Set<Section>; ownFormat: boolean }
  | { lists: Set<MarkedToken> /** The file has no `##` heading. */; flat: boolean };

export function outlineOf(text: string): Section {
  const tokens = topLevelBlocks(mendMarkers(text.replace(FRONT_MATTER, '')));
  const isMarked = (token: MarkedToken): boolean => token.type === 'heading' && token.raw.trimStart().startsWith('#');
  const hasSections = tokens.some((token) => isMarked(token) && (token as Tokens.Heading).depth === 2);
  // Text above a `---` is a heading too, though more often the line is meant as a rule.
  const underlinesCount = !hasSections && !tokens.some(({ type }) => type === 'list');
  const root: Section = { blocks: [], children: [] };
  let current = root;
  for (const token of tokens) {
    const [slip] = (token.type === 'paragraph' && /^##[^#\s].{0,60}/m.exec(token.raw)) || [];
    if (slip) throw new OrcaError(`"${slip}" is not a heading. Put a space after the ##.`);
    if (token === tokens.at(-1) && token.type === 'code' && hidesTasks(token.raw))
      throw new OrcaError('A code fence is never closed, so it hides the tasks below it.');
    const starts = token.type === 'heading' && (isMarked(token) || underlinesCount);
    if (!starts || (hasSections && token.depth === 1 && !isDivider(token.text))) {
      current.blocks.push(token);
      continue;
    }
    while (current.parent && (current.heading?.depth ?? 0) >= token.depth) current = current.parent;
    const section: Section = { heading: token, parent: current, blocks: [], children: [] };
    current.children.push(section);
    current = section;
  }
  return root;
}

/** A no-break space from a web page, or no space before a box, would make an item a part of the one above it. */
function mendMarkers(text: string): string {
  return text
    .replace(/^[ \u00A0]*(?:[-*+]|#{1,6}|\d{1,9}[.)])[ \u00A0](?:\[.\][ \u00A0])?/gm, (marker) =>
      marker.replaceAll('\u00A0', ' '),
    )
    .replace(/^( *[-*+])(?=\[[ xX]?\] )/gm, '$1 ');
}

/** Among `##` sections, any other `#` line is a title or a shell comment, and ends none of them. */
function isDivider(heading: string): boolean {
  return phaseOf(heading)?.label !== undefined || kindOfTitle(heading) === 'finished';
}

/** The top of the file, or the section of its title. */
export function isTop({ heading, parent }: Section): boolean {
  return !parent || (heading?.depth === 1 && parent.children.length === 1 && !parent.blocks.some(isList));
}

function hidesTasks(code: string): boolean {
  const [fence] = /^(?:`{3,}|~{3,})/.exec(code.trimStart()) ?? [];
  return fence !== undefined && !code.trimEnd().endsWith(fence) && /^(?:## |- \[ \] )/m.test(code);
}

/** The section and all those within it, in the file's order. */
export function within(section: Section): Section[] {
  return [section, ...section.children.flatMap(within)];
}

/** The section and those around it, innermost first. */
export function ancestry(section: Section): Section[] {
  return section.parent ? [section, ...ancestry(section.parent)] : [section];
}

export function titleOf({ heading }: Section): string {
  return heading?.text ?? '';
}

/** All that is below its heading. */
export function blocksOf(section: Section): MarkedToken[] {
  return [
    ...section.blocks,
    ...section.children.flatMap((child) => [child.heading as MarkedToken, ...blocksOf(child)]),
  ];
}

export function sourceOf(blocks: MarkedToken[]): string {
  // Where a list was taken out, the blank lines on both sides of it meet.
  const sources = blocks.map(({ type, raw }, at) => (type === 'space' && blocks[at - 1]?.type === type ? '' : raw));
  return sources.join('').trim();
}

export function isList(block: MarkedToken | undefined): block is Tokens.List {
  return block?.type === 'list';
}

function hasFields(section: Section): boolean {
  return readField(firstLine(sourceOf(section.blocks))).field !== undefined;
}

export function layoutOf(root: Section): Layout {
  const all = within(root);
  const seconds = all.filter(({ heading }) => heading?.depth === 2);
  const kindOf = (section: Section): ReturnType<typeof kindOfTitle> => kindOfTitle(titleOf(section));
  const isSlug = (section: Section): boolean => SLUG.test(plain(titleOf(section)));
  const untitled = seconds.filter((section) => !kindOf(section));
  const isLabel = (section: Section): boolean => isSlug(section) && !phaseOf(titleOf(section));
  const hasList = seconds.some((section) => kindOf(section) === 'list' && section.blocks.some(isBoxed));
  if (seconds.some(hasFields) || (untitled.length > 0 && untitled.every(isLabel) && !hasList)) {
    const isTask = (section: Section): boolean =>
      hasFields(section) || isSlug(section) || kindOf(section) !== 'context';
    return { sections: new Set(seconds.filter(isTask)), ownFormat: true };
  }

  const numbered = all.filter(isNumberedTask);
  if (numbered.length > 0) {
    const outermost = numbered.filter(({ parent }) => !ancestry(parent ?? root).some(isNumberedTask));
    return { sections: new Set(outermost), ownFormat: false };
  }

  // The nearest well-known title decides, so "### Tasks" may stand under "## Overview". The file's own title never does.
  const isContext = (section: Section): boolean =>
    ancestry(section)
      .filter((each) => !isTop(each))
      .map(kindOf)
      .find(Boolean) === 'context';
  const candidates = all.filter((section) => !isContext(section));
  const listsIn = (sections: Section[]): Tokens.List[] => sections.flatMap(({ blocks }) => blocks.filter(isList));
  if (seconds.length === 0) return { lists: new Set(listsIn(candidates)), flat: true };

  const holders = candidates.filter((section) => kindOf(section) === 'list' && (section.heading?.depth ?? 0) <= 2);
  const boxed = listsIn(candidates).filter((list) => isBoxed(list) || list.items.some(hasTaskId));
  const sections = new Set(seconds.filter((section) => kindOf(section) !== 'context'));
  if (boxed.length > 0) {
    const lists = new Set<MarkedToken>(boxed);
    return areBoxesTasks(root, [...sections], lists) ? { lists, flat: false } : { sections, ownFormat: false };
  }
  if (listsIn(holders).length > 0) {
    const prose = [...sections].find((section) => !kindOf(section));
    if (prose) throw ambiguity(`${quoted(titleOf(holders[0] ?? root))} is a list`, prose);
    const finished = candidates.filter((section) => kindOf(section) === 'finished');
    return { lists: new Set(listsIn([...holders, ...finished])), flat: false };
  }
  const table = holders.find(({ blocks }) => blocks.some(({ type }) => type === 'table'));
  if (table) throw new OrcaError(`${quoted(titleOf(table))} is a table. Write its rows as a list, one task an item.`);
  const held = holders.flatMap(({ children }) => children);
  return { sections: held.length > 0 ? new Set(held) : sections, ownFormat: false };
}

/** "### Task 2: Add the model", or "### 2. Add the model" under "## Tasks". The boxes in it are its steps. */
function isNumberedTask(section: Section): boolean {
  if (!section.parent || (section.heading?.depth ?? 0) < 3) return false;
  const { number } = readNumber(titleOf(section).replace(/^(?:\[[ xX]\]|[^\p{L}\p{N}]){1,12}/u, ''));
  if (!number || /^[ti]/i.test(number)) return number !== undefined;
  return kindOfTitle(titleOf(section.parent)) === 'list' && !section.blocks.filter(isList).some(isNumbered);
}

function isNumbered({ items }: Tokens.List): boolean {
  return items.some(({ text }) => readNumber(text).number !== undefined);
}

function isBoxed(block: MarkedToken): boolean {
  return isList(block) && boxesIn(block.raw).length > 0;
}

function hasTaskId({ text }: Tokens.ListItem): boolean {
  return /^T-?\d/.test(readNumber(text).number ?? '');
}

/** Boxes under `##` headings are either the tasks, or the checklists of sections that are the tasks. */
function areBoxesTasks(root: Section, sections: Section[], lists: Set<MarkedToken>): boolean {
  const listsOf = (section: Section): Tokens.List[] =>
    blocksOf(section).filter((block): block is Tokens.List => lists.has(block));
  const isGroup = (section: Section): boolean =>
    kindOfTitle(titleOf(section)) === 'list' ||
    phaseOf(titleOf(section))?.label !== undefined ||
    listsOf(section).some(isNumbered);
  const withBoxes = sections.filter((section) => listsOf(section).length > 0);
  if (withBoxes.some(isGroup)) return true;

  const isOpen = (list: MarkedToken): boolean => lists.has(list) && boxesIn(list.raw).includes(false);
  const startsWithBoxes = (section: Section): boolean =>
    lists.has(blocksOf(section).find(({ type }) => type !== 'space' && type !== 'heading') as MarkedToken);
  const open = withBoxes.filter((section) => listsOf(section).some(isOpen));
  const bare = root.blocks.some(isOpen) ? root : open.find(startsWithBoxes);
  if (!bare) return false;
  const prose = sections.find(
    (section) => listsOf(section).length === 0 && !kindOfTitle(titleOf(section)) && sourceOf(blocksOf(section)),
  );
  if (!prose) return true;
  throw ambiguity(`${bare === root ? 'It begins with' : `${quoted(titleOf(bare))} is`} a list of boxes`, prose);
}

function ambiguity(list: string, prose: Section): OrcaError {
  return new OrcaError(
    `${list}, and ${quoted(titleOf(prose))} may be a task or only context. To run the items alone, write them as ` +
      'boxes under "## Tasks". To run each section as one task, begin any of them with the line "after:".',
  );
}
