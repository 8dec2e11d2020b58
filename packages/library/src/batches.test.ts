import { expect, test } from 'vitest';
import { backlogOf } from './batches.ts';

test("a program's task may be allowed what a backlog's may, and nothing else", async () => {
  const task = { name: 'a', prompt: 'Check it.' };
  expect((await backlogOf([{ ...task, allow: ['no-change'] }])).backlog.tasks[0]?.allow).toEqual(['no-change']);
  await expect(backlogOf([{ ...task, allow: ['all' as never] }])).rejects.toThrow('allow');
});
