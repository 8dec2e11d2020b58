import type { Script } from '@orca/probes/simulator';
import { expect } from 'vitest';
import { type WorldOptions, world } from './harness.ts';

export const SETTINGS = '.claude/settings.json';

export type HookRow = [event: string, command: string, matcher?: string, timeout?: number];

export function hookFile(...entries: HookRow[]): string {
  const hooks: Record<string, object[]> = {};
  for (const [event, command, matcher, timeout] of entries)
    (hooks[event] ??= []).push({ matcher, hooks: [{ type: 'command', command, timeout }] });
  return JSON.stringify({ hooks }, null, 2);
}

/** A command that prints this answer. */
export function says(answer: object): string {
  return `echo '${JSON.stringify(answer)}'`;
}

/** A trusted project with these hooks. One whose command is `LOG` keeps its input, which `inputs` gives. */
export async function hooked(script: Script, entries: HookRow[], options: WorldOptions = {}) {
  const w = await world(script, { ...options, files: { ...options.files, [SETTINGS]: hookFile(...entries) } });
  expect(await w.orca(['trust'])).toMatchObject({ code: 0, stderr: '' });
  const inputs = () =>
    (w.exists('../user/inputs') ? w.read('../user/inputs') : '')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  return { ...w, inputs };
}

export const LOG = 'cat >> ~/inputs';
