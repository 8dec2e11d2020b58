import { type Reply, type ToolSpec, writesCall } from '@orca/provider';
import type { ReplyKind } from '@orca/protocol';

const MAX_ANNOUNCEMENT_CHARS = 400;
const WORK =
  'check|look|take a|read|open|run|re-?run|test|search|find|grep|list|inspect|examine|investigate|explore|review|' +
  'verify|see(?! you)|start|begin|fix|edit|update|write|create|add|apply|make|change|implement|modify|try|' +
  'analy[sz]e|debug';
const ENGLISH = new RegExp(
  `^(?:(?:ok(?:ay)?|sure|alright|great|good|now|next|first|then|so)[, ]+)*` +
    `(?:let me|let['’]s|i['’]ll|i will|i need to|i(?:['’]m| am) going to) ` +
    `(?:(?:now|first|quickly|just|also|go ahead and) )*(?:${WORK})\\b`,
  'i',
);
const CHINESE =
  /^(?:好的?[，,]?|现在|接下来|首先|下面|[，,])*(?:让我|我来|我将|我先|我会|我需要|我(?=现在|马上)).{0,8}?(?:看|查|读|运行|测试|搜索|修|改|写|创建|分析|执行|确认)/;
/** Matches an offer of later work, which is not an announcement of work in this turn. */
const NOT_NOW =
  /[?？]$|\b(?:(?:if|once|when) you|from now on|next time|in (?:the )?future|later|tomorrow|separately|follow-?up|(?:separate|another|next) (?:PR|pull request|commit|change|task|session))\b|如果|以后|稍后|另一个|单独/i;

/** A short reply whose last sentence promises work. DeepSeek sometimes stops there. */
function onlyAnnounces(text: string, asked: boolean): boolean {
  if (text.length > MAX_ANNOUNCEMENT_CHARS) return false;
  const sentences = text
    .replaceAll('**', '')
    .split(/(?<=[.!?:])\s+|(?<=[。！？])|\n+/)
    .filter((sentence) => sentence.trim());
  const last = sentences.at(-1) ?? '';
  // It was already told to call a tool or answer, and has now reported results, so take this reply as its answer.
  if (asked && sentences.some((sentence) => !ENGLISH.test(sentence) && !CHINESE.test(sentence) && sentence.length > 12))
    return false;
  return !NOT_NOW.test(last) && (ENGLISH.test(last) || CHINESE.test(last));
}

/** `asked`: the model has changed files, and its last reply was taken for an announcement. */
export function classifyReply(
  { finish_reason, calls, markup, text, reasoning }: Reply,
  tools: readonly ToolSpec[] = [],
  asked = false,
): ReplyKind {
  if (finish_reason === 'length') return 'truncated';
  if (calls.length) return 'calls';
  if (markup || writesCall(text, tools, (words) => onlyAnnounces(words, false))) return 'broken_markup';
  if (!text.trim()) return reasoning.trim() ? 'reasoning_only' : 'empty';
  return onlyAnnounces(text.trim(), asked) ? 'announcement' : 'answer';
}
