// Lays out each block of the transcript as lines.
import {
  describeFinding,
  describeVerdict,
  formatCost,
  formatTokens,
  FROM_ORCA,
  FROM_USER,
  isDoubt,
  outcomeFindings,
} from '@orca/protocol';
import { plural } from '@orca/base';
import { elapsed, statusMark } from '../app/chrome.ts';
import { clip, hang, indent, joined, type Line, span } from '../text/line.ts';
import { markdownLines } from '../text/markdown.ts';
import { paragraph, wrap } from '../text/wrap.ts';
import { brief, callLines, foldMark, type DisplayOptions, outputLines, requestLines } from './call-lines.ts';
import type { Block } from './transcript.ts';

type Of<Kind> = Extract<Block, { kind: Kind }>;

const FOLDED = { prompt: 12, reasoning: 3, files: 12, command: 16, mail: 6 };
/** Reasoning that is still growing is laid out again for each frame, so only this much of its end is shown. */
const MAX_LIVE_REASONING = 8000;
const NOTICE_MARKS = { good: '✓', bad: '✗', warn: '!', muted: '·', accent: '·', keyword: '·' };

export function blockLines(block: Block, display: DisplayOptions): Line[] {
  const width = display.width - 2;
  switch (block.kind) {
    case 'call':
      return callLines(block, display);
    case 'command':
      return commandLines(block, display);
    case 'prompt':
      return indent(promptLines(block.text.trim(), width, display.expanded), span('▌ ', 'accent'));
    case 'mail':
      return mailLines(block, { ...display, width });
    case 'request':
      return hang(
        [[span(`${block.from} asks`, 'bold')], ...requestLines(block.approval, width)],
        span('? ', 'warn', 'bold'),
      );
    case 'reasoning':
      return hang(
        reasoningLines(block, width, display.expanded),
        span(display.expanded || block.live ? '▾ ' : '▸ ', 'muted'),
      );
    case 'reply':
      return indent(markdownLines(block.text, width), 2);
    case 'notice':
      return hang(
        brief(block.text, block.brief ? 1 : Infinity, { ...display, width }, block.tone),
        span(`${NOTICE_MARKS[block.tone]} `, block.tone),
      );
    case 'outcome':
      return outcomeLines(block, { ...display, width });
  }
}

/** Whether a block follows the one above with no blank line between. A step's parts stay together. */
export function isTight(above: Block, block: Block): boolean {
  if (block.kind === 'reply') return block.continues;
  if (block.kind === 'call')
    return above.kind === 'call' ? !hasBody(above) && !block.approval : above.kind === 'reasoning';
  return block.kind === 'notice' && (above.kind === 'notice' || above.kind === 'call');
}

function hasBody({ result }: Of<'call'>): boolean {
  return Boolean(result?.status === 'error' || result?.details?.diff || (result?.details?.exit && result.data));
}

function commandLines({ command, output, exit_code: code }: Of<'command'>, display: DisplayOptions): Line[] {
  const ending = code === undefined ? 'running' : code === null ? 'stopped' : code ? `exit ${code}` : '';
  const title = [span(command, 'bold'), span(ending && ` · ${ending}`, code ? 'bad' : 'muted')];
  const width = display.width - 2;
  return [
    ...hang(wrap(title, width), span('! ', 'accent', 'bold')),
    ...indent(outputLines(output, FOLDED.command, { ...display, width }), 2),
  ];
}

function promptLines(text: string, width: number, expanded: boolean): Line[] {
  if (expanded) return paragraph(text, width, 'bold');
  const lines = paragraph(text.slice(0, 2 * FOLDED.prompt * width), width, 'bold');
  if (lines.length <= FOLDED.prompt + 1) return lines;
  return [
    ...lines.slice(0, FOLDED.prompt),
    foldMark(Math.max(text.split('\n').length, lines.length) - FOLDED.prompt, 'more'),
  ];
}

/** Only the user's own words are drawn as a prompt. */
function mailLines({ from, text }: Of<'mail'>, display: DisplayOptions): Line[] {
  const { width, expanded } = display;
  if (from === FROM_USER) return indent(promptLines(text.trim(), width, expanded), span('▌ ', 'accent'));
  const body = brief(text.trim(), FOLDED.mail, display, from === FROM_ORCA ? 'warn' : 'muted');
  return hang([[span(`From ${from}`, 'bold')], ...body], span('← ', 'accent'));
}

function reasoningLines({ text, live }: Of<'reasoning'>, width: number, expanded: boolean): Line[] {
  if (expanded) return paragraph((live ? text.slice(-MAX_LIVE_REASONING) : text).trim(), width, 'muted');
  if (!live) {
    const opening = text.trim().slice(0, 2 * width);
    return [clip([span(opening.replace(/\s+/g, ' '), 'muted')], width)];
  }
  // Move the start in large steps, or the text would wrap differently with each new token.
  const start = Math.max(0, Math.floor(text.length / 2000) - 1) * 2000;
  return paragraph(text.slice(start).trim().replace(/\n\s*/g, '\n'), width, 'muted').slice(-FOLDED.reasoning);
}

function outcomeLines({ outcome, repeated, tookMs }: Of<'outcome'>, display: DisplayOptions): Line[] {
  const { width, expanded } = display;
  const { status, report, steps, usage } = outcome;
  const { mark, tone } = statusMark(status);
  const tokens = `${formatTokens(usage.prompt_tokens + usage.completion_tokens)} tokens`;
  const facts = [plural(steps, 'step'), elapsed(tookMs), tokens, formatCost(outcome.cost_usd)];
  const verdict = span(describeVerdict(outcome).replaceAll('_', ' '), tone, 'bold');
  const evidence = [
    joined([[verdict], [span(facts.join(' · '), 'muted')]]),
    ...outcomeFindings(outcome, expanded ? Infinity : FOLDED.files).flatMap((finding): Line[] => {
      const { label, text } = finding;
      if (label === 'changed' || label === 'remembered') return [[span(`${label} `, 'muted'), span(text)]];
      if (label === 'unresolved') return brief(`${label} ${text}`, 1, display, 'warn');
      return [[span(describeFinding(finding), label ? (isDoubt({ label }) ? 'warn' : 'good') : tone)]];
    }),
  ];
  const said = repeated || !report.trim() ? [] : [...indent(markdownLines(report, width), 2), []];
  return [
    ...said,
    ...hang(
      evidence.flatMap((line) => wrap(line, width)),
      span(`${mark} `, tone, 'bold'),
    ),
  ];
}
