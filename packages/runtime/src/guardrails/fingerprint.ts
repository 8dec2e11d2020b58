import { createHash } from 'node:crypto';
import type { OpenCall } from '@orca/protocol';
import type { Envelope } from '@orca/tools';

/** The names that Orca itself gives each run. */
const OWN_NAMES = /\bjob-\d{1,9}|output-[\w-]{1,30}\.log/g;
/** What often differs between two runs of one command without meaning anything. */
const NOISE = new RegExp(
  [
    /\d{4}-\d\d-\d\d(?:[T _]\d\d[:_-]\d\d[:_-]\d\d(?:[._]\d{1,9})?)?/,
    /\b\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,9})?/,
    /\b(?:\d{1,4}m)?\d{1,9}(?:\.\d{1,15})? ?(?:[nµum]?s|secs?|seconds?|milliseconds|min(?:utes?)?)\b/,
    /(?:duration|elapsed|time)\w{0,10}\W{1,3}\d{1,15}(?:\.\d{1,15})?/,
    /\b1\d{9}(?:\d{3}){0,3}\b/,
    /\b0x[\da-f]{6,16}\b/,
    /\b(?:node:|pid\W{1,2})\d{1,9}/,
    OWN_NAMES,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

function digest(text: string): string {
  return createHash('sha1').update(text).digest('base64url').slice(0, 12);
}

export function callPrint({ name, arguments: args, refusal }: OpenCall): string {
  const { timeout_seconds: _, ...rest } = args;
  const sorted = Object.entries(rest).sort(([a], [b]) => (a < b ? -1 : 1));
  return digest(JSON.stringify([name, sorted, refusal]));
}

function textOf({ status, message, data = '', images }: Envelope): string {
  return `${status}${message}${data}${images?.map(digest).join() ?? ''}`;
}

export function exactPrint(envelope: Envelope): string {
  return digest(envelope.details?.file ? textOf(envelope) : textOf(envelope).replace(OWN_NAMES, '#'));
}

/** The same for results that differ only in times and ids. */
export function resultPrint(envelope: Envelope): string {
  const { message, details } = envelope;
  const text = textOf(envelope);
  // Keep a timeout's length: the model is told to raise it, and the retry must not look like a repeat.
  const timeout = details?.exit?.code === null ? message.split('.', 1)[0] : '';
  return digest(details?.file ? text : timeout + text.replace(NOISE, '#'));
}
