import { expect, it } from 'vitest';
import type { Tool } from '../tool.ts';
import { foreignTool } from './fixtures/tools.ts';
import { prepareCall } from './prepare.ts';

function prepare(sent: object, readOnly: boolean) {
  const properties = { path: { type: 'string' }, max_depth: { type: 'integer' } };
  const tool: Tool = {
    ...foreignTool('mcp__files__act', { type: 'object', properties, required: ['path'] }),
    access: () => ({ kind: 'foreign', subject: '', readOnly, trusted: readOnly }),
  };
  const call = { name: tool.name, arguments: JSON.stringify(sent) };
  return prepareCall(call, new Map([[tool.name, tool]]), { strict: false });
}

it('guesses an alias only for a foreign tool that changes nothing', () => {
  expect(prepare({ directory: 'build' }, true).arguments).toEqual({ path: 'build' });
  expect(prepare({ directory: 'build' }, false)).toMatchObject({
    arguments: { directory: 'build' },
    refusal: expect.stringContaining('path'),
  });
});

it('still mends spelling and types for one that does', () => {
  const { arguments: args, refusal } = prepare({ Path: 'build', max_depth: '2' }, false);
  expect([args, refusal]).toEqual([{ path: 'build', max_depth: 2 }, undefined]);
});
