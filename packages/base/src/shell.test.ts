import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shellQuote, shellWord } from './shell.ts';

test('any text reaches a program as the one word that it was', () => {
  const texts = [...fc.sample(fc.string(), { seed: 1, numRuns: 300 }), "it's $HOME", 'two\nlines', '加税', '~', '*'];
  for (const quote of [shellQuote, shellWord]) {
    const printed = execFileSync('sh', ['-c', `printf '%s\\0' ${texts.map(quote).join(' ')}`], { encoding: 'utf8' });
    expect(printed.split('\0').slice(0, -1)).toEqual(texts);
  }
});

test('a plain name is left as it is', () => {
  expect(['1a2b/with-tax', '加税'].map(shellWord)).toEqual(['1a2b/with-tax', '加税']);
});
