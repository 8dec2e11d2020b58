import { isDeepStrictEqual } from 'node:util';
import { isObject } from '@orca/base';
import type { Arguments } from '../tool.ts';
import { convert, splitUnit } from './durations.ts';
import { readNumber } from './json.ts';
import { isEmpty, type ObjectRule, type ArgumentSlot, without } from './rule.ts';
import { type Shape, shapesOf, wants } from './schema.ts';
import { aliasTable, fold, only } from './words.ts';

/** What other agents call the same parameter. An alias in two rows goes to the first that the tool declares. */
const ALIASES = aliasTable({
  path: 'file_path file filename target_file absolute_path relative_path paths dir dir_path directory target_directory folder',
  file_path: 'path file filename',
  content: 'contents text file_text file_content',
  old_string: 'old_str old_text old_content old search find',
  new_string: 'new_str new_text new_content new replace replacement',
  old_text: 'old_string old_str',
  new_text: 'new_string new_str',
  replace_all: 'all all_occurrences',
  command: 'cmd script shell_command commands',
  cwd: 'workdir working_dir working_directory dir dir_path directory folder',
  context: '-C context_lines',
  names_only: '-l files_only files_with_matches',
  background: 'run_in_background is_background',
  job_id: 'id job job_ids bash_id shell_id task_id',
  limit: 'max_lines num_lines line_count n_lines',
  include: 'glob file_pattern include_pattern file_glob',
  pattern: 'patterns regex regexp query search_pattern glob glob_pattern file_pattern',
  query: 'q queries search_query search_term',
  count: 'max_results num_results',
  url: 'urls uri link',
  permission: 'permissions required_permissions',
  question: 'questions prompt message',
  task: 'prompt instructions tasks',
  agent: 'subagent_type agent_type agent_name',
  name: 'skill skill_name',
  ignore_case: '-i case_insensitive',
  plan: 'todos steps tasks items',
  status: 'state',
  reason: 'explanation summary message evidence',
  target: 'to recipient teammate agent agent_name name',
  message: 'text content body',
  prompt: 'task instructions message',
  subject: 'title',
  task_id: 'id task',
  expected_revision: 'revision rev version',
  blocked_by: 'depends_on dependencies blockers',
  write_scopes: 'scopes write_scope',
  owner: 'assignee owner_name',
});

const FIRST_LINE = /^(?:startline|linestart|fromline)$/;
const LAST_LINE = /^(?:endline|lineend|toline)$/;
const LINE_PAIR = /^(?:view|line)range$/;
const FOLDER = /dir|folder/;

/** Keys in which other agents have the model explain a call. */
const REMARKS = /^(?:description|explanation|justification|reason|reasoning|thought|instruction|taskprogress)$/;
const MAX_TITLE = 50;
const PROSE = /(?:body|content|text|message|summary|notes?|comment|details|desc|description|reason)$/;

/** Other agents' options, at the value that asks for nothing. Any other `false` may matter, as `overwrite` does. */
const NEUTRAL = new Map<string, unknown[]>([
  ['append', [false]],
  ['dryrun', [false]],
  ['literal', [false]],
  ['multiline', [false]],
  ['requiresapproval', [false]],
  ['withescalatedpermissions', [false]],
  ['dangerouslydisablesandbox', [false]],
  ['expectedreplacements', [1]],
  ['encoding', ['utf-8', 'utf8', 'UTF-8']],
  ['outputmode', ['content']],
  ['n', [true]],
  ['linenumbers', [true]],
  ['isregexp', [true]],
  ['overwrite', [true]],
  ['createdirs', [true]],
  ['block', [true]],
  ['sandboxpermissions', ['use_default']],
  ['subagenttype', ['general-purpose', 'general']],
  ['cwd', ['.', './']],
  ['workdir', ['.', './']],
]);

/** The declared key that `key` stands for: another spelling of it, or a listed alias. */
export function declaredKey(key: string, declared: string[]): string | undefined {
  const spelled = (name: string): string[] => declared.filter((candidate) => fold(candidate) === name);
  const folded = fold(key);
  // Content that is sent to a folder must not become a file of that name.
  const aliases = FOLDER.test(folded) && declared.includes('content') ? [] : (ALIASES.get(folded) ?? []);
  const candidates = [folded, ...aliases.map(fold)].map(spelled);
  return only(candidates.find((found) => found.length > 0) ?? []);
}

type KeyValuePair = [key: string, value: unknown];

/** Makes a rule that rewrites undeclared entries. Two that disagree about one parameter are left to be refused. */
function renaming(
  rewrite: (entry: KeyValuePair, object: Arguments, shape: Shape, place: ArgumentSlot) => KeyValuePair | undefined,
): ObjectRule {
  return (object, shape, place) => {
    const complete = shape.required.every((key) => Object.hasOwn(object, key));
    if (shape.extras !== 'refused' && complete) return undefined;
    const result = new Map<string, unknown>();
    let changed = false;
    for (const entry of Object.entries(object)) {
      let moved = shape.properties.has(entry[0]) ? undefined : rewrite(entry, object, shape, place);
      // Where undeclared keys are data, one is taken only to fill a required parameter.
      if (moved && shape.extras === 'data' && (!shape.required.includes(moved[0]) || Object.hasOwn(object, moved[0]))) {
        moved = undefined;
      }
      const [key, value] = moved ?? entry;
      const earlier = result.get(key);
      if (earlier != null && value !== null && !isDeepStrictEqual(earlier, value)) return undefined;
      result.set(key, earlier ?? value);
      changed ||= moved !== undefined;
    }
    return changed ? Object.fromEntries(result) : undefined;
  };
}

function lineNumber(value: unknown): number | undefined {
  const number = typeof value === 'string' ? readNumber(value) : value;
  return typeof number === 'number' && Number.isInteger(number) && number >= 1 ? number : undefined;
}

/** Only an offset that counts from 1 can be a line number. */
function countsFromOne({ properties }: Shape, { root }: ArgumentSlot): boolean {
  const offset = only(shapesOf(properties.get('offset'), root))?.keywords;
  return offset?.minimum === 1 || offset?.exclusiveMinimum === 0;
}

const SIDE = /^(?:a|b|after|before|(?:after|before)context|context(?:after|before))$/;

const convertDuration = renaming(([key, value], _, { properties }, { root }) => {
  const { stem, unit } = splitUnit(key);
  const name = only([...properties.keys()].filter((declared) => splitUnit(declared).stem === stem));
  const to = name && splitUnit(name).unit;
  if (!name || !to) return undefined;
  const amount = convert(value, unit, to, !wants(shapesOf(properties.get(name), root), 'number'));
  return amount === undefined ? undefined : [name, amount];
});

/** For a foreign tool that changes things. Its keys may be respelled, but what another word means is only a guess. */
export const SPELLING_RULES: Record<string, ObjectRule> = {
  'key-alias': renaming(([key, value], _, { properties }) => {
    const name = only([...properties.keys()].filter((declared) => fold(declared) === fold(key)));
    return name ? [name, value] : undefined;
  }),
  'duration-unit': convertDuration,
};

/** Rules that give entries their declared names, in the order they run. */
export const KEY_RULES: Record<string, ObjectRule> = {
  'single-edit': (object, { properties }) => {
    const { edits, ...rest } = object;
    const edit: unknown = Array.isArray(edits) ? only(edits) : edits;
    if (properties.has('edits') || !declaredKey('old_string', [...properties.keys()]) || !isObject(edit))
      return undefined;
    return Object.keys(edit).some((key) => Object.hasOwn(rest, key)) ? undefined : { ...rest, ...edit };
  },

  'key-alias': renaming(([key, value], _, { properties }) => {
    const name = declaredKey(key, [...properties.keys()]);
    if (name) return [name, value];
    const inverted = fold(key) === 'casesensitive' && properties.has('ignore_case');
    if (inverted && (value === true || value === 'true')) return ['ignore_case', false];
    return inverted && (value === false || value === 'false') ? ['ignore_case', true] : undefined;
  }),

  'duration-unit': convertDuration,

  'output-mode': renaming(([key, value], _, { properties }) =>
    fold(key) === 'outputmode' && value === 'files_with_matches' && properties.has('names_only')
      ? ['names_only', true]
      : undefined,
  ),

  // Lines on both sides hold those that were asked for on one.
  'context-side': (object, { properties }) => {
    const sides = Object.keys(object).filter((key) => SIDE.test(fold(key)) && Number.isInteger(object[key]));
    if (sides.length === 0 || !properties.has('names_only') || 'context' in object) return undefined;
    const context = Math.max(...sides.map((key) => Number(object[key])));
    return { ...without(object, (key) => sides.includes(key)), context };
  },

  'line-pair': (object, shape, place) => {
    const key = only(Object.keys(object).filter((name) => LINE_PAIR.test(fold(name)) && !shape.properties.has(name)));
    if (!key || !countsFromOne(shape, place) || !shape.properties.has('limit')) return undefined;
    const { [key]: pair, ...rest } = object;
    const [first, last] = Array.isArray(pair) && pair.length === 2 ? pair.map(lineNumber) : [];
    if (!first || !last || first > last || 'offset' in rest || 'limit' in rest) return undefined;
    return { ...rest, offset: first, limit: last - first + 1 };
  },

  'line-range': renaming(([key, value], object, shape, place) => {
    const line = (FIRST_LINE.test(fold(key)) || LAST_LINE.test(fold(key))) && lineNumber(value);
    if (!line || !countsFromOne(shape, place)) return undefined;
    if (FIRST_LINE.test(fold(key))) return ['offset', line];
    const start = Object.keys(object).find((name) => FIRST_LINE.test(fold(name)) && object[name] != null);
    const first = lineNumber(object[start ?? 'offset'] ?? 1);
    return first && first <= line && shape.properties.has('limit') ? ['limit', line - first + 1] : undefined;
  }),

  // Whether it was meant as lines to skip or as a line's number, 0 is the start.
  'zero-offset': (object, shape, place) =>
    object.offset === 0 && countsFromOne(shape, place) ? { ...object, offset: 1 } : undefined,
};

/** Drops an undeclared key only when that cannot change what the call means. */
export const dropInertKeys: ObjectRule = (object, { properties, extras }, { path }) => {
  if (extras !== 'refused') return undefined;
  const declared = [...properties.keys()];
  // With a `body` left unfilled, a `description` may be that body.
  const remarksAreInert =
    path.length === 0 && !declared.some((key) => PROSE.test(fold(key)) && !Object.hasOwn(object, key));
  const brief = object.task ?? object.question;
  return without(object, (key, value) => {
    if (properties.has(key) || declaredKey(key, declared)) return false;
    if (isEmpty(value) || NEUTRAL.get(fold(key))?.includes(value)) return true;
    if (!remarksAreInert || typeof value !== 'string' || !REMARKS.test(fold(key))) return false;
    // Beside a task or a question, anything but a short title may be part of it.
    return typeof brief !== 'string' || (key === 'description' && value.length < Math.min(brief.length, MAX_TITLE));
  });
};
