// What a reviewer is asked, and the form of its answer.
import { listed } from '@orca/base';
import type { ReviewFinding } from '@orca/protocol';
import type { JsonSchema } from '@orca/tools';

/** About 50,000 tokens. A longer diff is read file by file. */
const MAX_DIFF_BYTES = 200_000;

export interface Review {
  summary: string;
  findings: ReviewFinding[];
}

export const REVIEW_SCHEMA: JsonSchema = {
  type: 'object',
  properties: {
    summary: { type: 'string', maxLength: 2000, description: 'Your verdict, in a sentence or two.' },
    findings: {
      type: 'array',
      maxItems: 100,
      items: {
        type: 'object',
        properties: {
          file: { type: 'string', minLength: 1, maxLength: 1000, description: 'Its path, as the diff gives it.' },
          line: { type: 'integer', minimum: 1, description: 'In the new version.' },
          severity: {
            type: 'string',
            enum: ['high', 'medium', 'low'],
            description: 'high: it must not be merged as it is.',
          },
          message: {
            type: 'string',
            minLength: 1,
            maxLength: 4000,
            description: 'What goes wrong, when, and the fix.',
          },
        },
        required: ['file', 'line', 'severity', 'message'],
        additionalProperties: false,
      },
    },
  },
  required: ['summary', 'findings'],
  additionalProperties: false,
};

/** `context` says what the change is, and `howToRead` where to find what does not fit. */
export function reviewPrompt(context: string, diff: Buffer, howToRead: string): string {
  if (diff.length === 0)
    return `${context}\n\nThe diff is empty. If the task needed a change, that is a high finding, at the place that needed it.`;
  const text = diff.toString();
  const files = (): string => (text.match(/^diff --git .*/gm) ?? []).join('\n').slice(0, MAX_DIFF_BYTES);
  const change =
    diff.length > MAX_DIFF_BYTES
      ? `The diff is too long to show. ${howToRead} Say in your summary what you did not read.\n${files()}`
      : `<diff>\n${text}</diff>`;
  return `${context}\n\n${change}`;
}

export function notReviewed(withheld: string[]): string {
  return `Not reviewed, since your rules keep them from the model: ${listed(withheld)}.`;
}
