// Finds a call that the model wrote out in its answer, in a notation of its own. Such text is never run: unlike DSML,
// it has no grammar that says where a value ends.
import { CodeSpans } from './code-spans.ts';

/** Only the last few mentions are examined, and each only within this many characters, so time stays linear. */
const MAX_MENTIONS = 100;
const MAX_LINE_CHARS = 2000;

const CALL_TAG = /<\|?(?:\w{1,12}:)?(?:(?:tool|function)[_-]?(?:calls?|use|code)\b|function=)/.source;
/** What may stand between a tool's name and its arguments, as in `grep\nAction Input: {` or `grep[ARGS]{`. */
const GAP = /(?:[^\p{L}{.,]|with|arg(?:ument)?s|param(?:eter)?s|action|input|json){0,24}/u.source;
const OBJECT = /\{\s{0,20}(?:\}|\\?["']?[\w-]{1,64}\\?["']?\s?:)/.source;
const ARGUMENTS_KEY = /"(?:arguments|args|parameters|params|input)"\s?:/.source;

/** A list item, a quotation or a table's row. */
const DISPLAYS = /^\s*(?:[-*+>|]|\d+[.)])\s/;
/** After the call's last bracket, a sentence goes on. */
const SENTENCE_GOES_ON = /[)}\]>](?:["'”]?[.,;。，；]|["'”]? [a-z]| ?\p{Script=Han})[^)}\]>]*$/u;
/** A fence with any other label holds a program, in which `glob({ cwd: a })` is no call of a tool. */
const CODE_MARKS = /(?:`{3,64}|~{3,64})(?:json|xml|yaml|text|tool\w{0,8})?(?=\s|$)|(?<!`)`(?!`)/gi;

function callPattern(tools: readonly { name: string }[]): RegExp {
  const name = `(?:${tools.map((tool) => tool.name.replace(/[^\w-]/g, '.')).join('|')})`;
  const spellings = [
    CALL_TAG,
    `<${name}[\\s/>]`,
    `<[^<>\\n]{1,60}\\bname=["']${name}["']`,
    `(?<![\\w-])${name}(?:${GAP}${OBJECT}|\\(\\s{0,20}(?:\\w{1,64} ?[=:]|["']))`,
    `"(?:tool|tool_name|function|action)"\\s?:\\s?"${name}"`,
    `"name"\\s?:\\s?"${name}"(?:(?=[^]{0,200}${ARGUMENTS_KEY})|(?<=\\},\\s{0,20}"name"\\s?:\\s?"${name}"))`,
    `^(?:tool|tool call|action|function): ?${name}\\s{0,4}$`,
  ];
  return new RegExp(spellings.join('|'), 'gimu');
}

function isQuoted(text: string, at: number): boolean {
  const before = text.slice(Math.max(0, at - MAX_LINE_CHARS), at).split('\n');
  const [after = ''] = text.slice(at, at + MAX_LINE_CHARS).split('\n', 1);
  return DISPLAYS.test(before.at(-1) ?? '') || (after.length < MAX_LINE_CHARS && SENTENCE_GOES_ON.test(after));
}

function hasCallInProse(text: string, pattern: RegExp): boolean {
  const mentions = Array.from(text.matchAll(pattern), ({ index }) => index).slice(-MAX_MENTIONS);
  const code = new CodeSpans();
  return mentions.some((at, nth) => {
    for (const [token] of text.slice(mentions[nth - 1] ?? 0, at).matchAll(/`+|~+|\n|[^`~\n]+/g)) code.read(token);
    return !code.inside && !isQuoted(text, at);
  });
}

/**
 * Whether the answer makes a call, and does not just quote one. Code is a quotation, unless the answer ends with it and
 * has said nothing before it, or only what `announces` takes for a promise of work.
 */
export function writesCall(
  answer: string,
  tools: readonly { name: string }[],
  announces: (words: string) => boolean,
): boolean {
  if (tools.length === 0) return false;
  const text = answer.trim();
  const pattern = callPattern(tools);
  if (hasCallInProse(text, pattern)) return true;
  if (!/[`~]$/.test(text)) return false;
  const plain = text.replace(CODE_MARKS, (mark) => ' '.repeat(mark.length));
  const at = plain.search(pattern);
  if (at < 0 || /```|~~~/.test(plain.slice(0, at))) return false;
  const fence = text.search(/```|~~~/);
  const lead = text.slice(0, fence >= 0 && fence < at ? fence : at).replace(/[\s`]{1,20}$/, '');
  return (
    /^\W{0,9}(?:(?:calling|using)(?: tool)?|tool(?: call)?)?\W{0,9}$/iu.test(lead.replace(/\P{ASCII}/gu, 'x')) ||
    announces(lead)
  );
}
