// What the planner hands in, and how that becomes a backlog file.
import { isDeepStrictEqual } from 'node:util';
import { OrcaError } from '@orca/base';
import { ALLOWANCES, type Allowance } from '@orca/protocol';
import { parseBacklog } from './backlog.ts';
import { topLevelBlocks } from './markdown-blocks.ts';

export interface Plan {
  title: string;
  notes?: string;
  tasks: { name: string; prompt: string; after?: string[]; verify?: string; allow?: Allowance[] }[];
}

const NAME = { type: 'string', pattern: '^[a-z0-9][a-z0-9-]{0,59}$' };

export const PLAN_SCHEMA = {
  type: 'object',
  properties: {
    title: { type: 'string', minLength: 1, maxLength: 200 },
    notes: { type: 'string', description: 'What every worker must know, with your assumptions.' },
    tasks: {
      type: 'array',
      minItems: 1,
      maxItems: 200,
      items: {
        type: 'object',
        properties: {
          name: { ...NAME, description: 'Short and unique, as in rename-total.' },
          prompt: { type: 'string', minLength: 1, description: 'All that its worker is told, in Markdown.' },
          after: { type: 'array', items: NAME, description: 'The tasks whose code it needs.' },
          verify: { type: 'string', maxLength: 1000, description: 'A one-line command that passes once it is done.' },
          allow: {
            type: 'array',
            items: { type: 'string', enum: [...ALLOWANCES] },
            description:
              'Only where the goal calls for it. test-changes: it must remove an existing test, or change what one ' +
              'expects. no-change: it may rightly change no file.',
          },
        },
        required: ['name', 'prompt'],
        additionalProperties: false,
      },
    },
  },
  required: ['title', 'tasks'],
  additionalProperties: false,
};

/** A `##` heading within a text would start a task of its own. */
function demoteHeadings(text: string): string {
  const sources = topLevelBlocks(text).map((token) =>
    token.type === 'heading' && token.depth <= 2 ? `### ${token.text.replaceAll('\n', ' ')}\n` : token.raw,
  );
  return sources.join('').trim();
}

/** Throws unless `orca batch` would read the file back as these tasks. */
export function formatPlan({ title, notes = '', tasks }: Plan): string {
  const wanted = tasks.map(({ name, after = [], verify, allow = [] }) => ({
    name,
    after: [...new Set(after)],
    verify: verify?.trim() || undefined,
    agent: undefined,
    allow: ALLOWANCES.filter((allowance) => allow.includes(allowance)),
  }));
  const sections = wanted.map(({ name, after, verify, allow }, at) => {
    const fields = [
      after.length > 0 && `after: ${after.join(', ')}`,
      verify && `verify: ${verify}`,
      allow.length > 0 && `allow: ${allow.join(', ')}`,
    ];
    return [`## ${name}`, ...fields, demoteHeadings(tasks[at]?.prompt ?? '')].filter(Boolean).join('\n');
  });
  const opening = [`# ${title.replace(/\s+/g, ' ').trim()}`, demoteHeadings(notes)];
  const text = `${[...opening, ...sections].filter(Boolean).join('\n\n')}\n`;

  const read = parseBacklog(text, '').backlog.tasks;
  const misread = wanted.find((task, at) => {
    const { name, after, verify, agent, allow = [] } = read[at] ?? {};
    return !isDeepStrictEqual(task, { name, after, verify, agent, allow });
  });
  if (misread || read.length !== wanted.length) {
    throw new OrcaError(
      `The task ${misread?.name ?? 'list'} would be misread. Keep verify to one plain line, close every code fence, ` +
        'keep allow: out of the notes, and do not begin a prompt with after:, verify:, agent: or allow:.',
    );
  }
  return text;
}
