import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secrets } from '../secrets/secrets.ts';
import { redact, redactKeys, redactStream } from './secrets.ts';

const KEY = 'sk-sk-0123456789';
const knowing = (key: string, env = {}) => new Secrets({ apiKeys: [key], env, home: '/nonexistent', root: '/' });

test('however a stream is cut, the key is hidden and all other text arrives', () => {
  const words = fc.array(fc.constantFrom(KEY, 's', 'sk-', 'sk-sk-01', ' x'));
  fc.assert(
    fc.property(words, fc.infiniteStream(fc.integer({ min: 1, max: 20 })), (parts, sizes) => {
      const text = `${parts.join('')}.`;
      let shown = '';
      const write = redactStream(knowing(KEY), (piece) => (shown += piece));
      for (let at = 0; at < text.length; ) write(text.slice(at, (at += sizes.next().value)));
      expect(shown).toMatch(new RegExp(`^${text.replaceAll(KEY, '(?:s|sk|sk-)?\\[API key hidden\\]')}$`));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('wherever a key is cut, half of it stays hidden', () => {
  const key = 'sk-0123456789bcfgjlmoqrtuvwxzBCDEFG';
  for (let at = 0; at <= key.length; at++) {
    const cut = `${key.slice(0, at)}\n${key.slice(at)}`;
    const shown = redact(cut, knowing(key)).replaceAll(/\[API key hidden\]|\n/g, '');
    expect(shown.length).toBeLessThanOrEqual(Math.ceil(key.length / 2));
  }
  expect(redact('no key required', knowing('sk-no key required'))).toBe('no key required');
});

test('a call keeps a short value that the model wrote, since it runs from its record', () => {
  const command = 'PGPASSWORD=postgres psql';
  expect(redact({ arguments: { command }, data: command }, knowing(KEY, { PGPASSWORD: 'postgres' }))).toEqual({
    arguments: { command },
    data: 'PGPASSWORD=[secret hidden: PGPASSWORD] psql',
  });
});

test("a server's settings lose the API key and keep their own secrets", () => {
  const env = { TOKEN: 'dummy-token-0123456789', COPY: KEY };
  expect(redactKeys({ env }, knowing(KEY, env))).toEqual({ env: { ...env, COPY: '[API key hidden]' } });
});
