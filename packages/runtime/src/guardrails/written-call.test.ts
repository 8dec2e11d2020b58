import type { Reply } from '@orca/provider';
import { builtinTools } from '@orca/tools';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { classifyReply } from './classify-reply.ts';

const kindOf = (text: string) =>
  classifyReply({ text, reasoning: '', calls: [], finish_reason: 'stop' } as unknown as Reply, builtinTools);
const json = (value: unknown, indent?: number) => JSON.stringify(value, null, indent);

type Spelling = (name: string, key: string, value: string) => string;
const ONE_LINE: Spelling[] = [
  (name, key, value) => `<tool_call name="${name}">${json({ [key]: value })}</tool_call>`,
  (name, key, value) => `<tool_call>${json({ name, arguments: { [key]: value } })}</tool_call>`,
  (name, key, value) => `<function=${name}><parameter=${key}>${value}</parameter></function>`,
  (name, key, value) => `<call name='${name}'><${key}>${value}</${key}></call>`,
  (name, key, value) => `<${name}><${key}>${value}</${key}></${name}>`,
  (name, key, value) => `<${name} ${key}=${json(value)} />`,
  (name, key, value) => `${name}${json({ [key]: value })}`,
  (name, key, value) => `${name.toUpperCase()}: ${json({ [key]: value })}`,
  (name, key, value) => `functions.${name}(${json({ [key]: value })})`,
  (name, key, value) => `${name}(${key}=${json(value)})`,
  (name, key, value) => `[TOOL_CALLS]${name}[ARGS]${json({ [key]: value })}`,
  (name, key, value) => `[Calling ${name} with ${json({ [key]: value })}]`,
  (name, key, value) => json({ name, arguments: json({ [key]: value }) }),
  (name, key, value) => json({ parameters: { [key]: value }, name }),
  (name, key, value) => json({ tool: name, [key]: value }),
];
const MANY_LINES: Spelling[] = [
  (name, key, value) => `<tool_call id="call_00_a" name="${name}">\n${json({ [key]: value }, 2)}\n</tool_call>`,
  (name, key, value) => `<tool_use>\n<name>${name}</name>\n<input>${json({ [key]: value })}</input>\n</tool_use>`,
  (name, key, value) => `Action: ${name}\nAction Input: ${json({ [key]: value })}`,
  (name, key, value) => `${name}\n${json({ [key]: value }, 2)}`,
  (name, key, value) => json({ tool_calls: [{ function: { name, arguments: { [key]: value } } }] }, 2),
];

function calls(spellings: Spelling[], pieces: string[]) {
  const value = fc.array(fc.constantFrom('a.txt', ' ', '/', '*', '文', ...pieces)).map((parts) => parts.join(''));
  const name = fc.constantFrom(...builtinTools.map((tool) => tool.name));
  return fc
    .tuple(fc.constantFrom(...spellings), name, fc.constantFrom('path', 'command', 'file_path'), value)
    .map(([spell, ...parts]) => spell(...parts));
}
const anyCall = calls([...ONE_LINE, ...MANY_LINES], ['"', '\\', 'f(x) and y', '{}', '<b>. ']);
const expectProperty = <Values extends unknown[]>(property: fc.IProperty<Values>) =>
  fc.assert(property, { seed: 30, numRuns: 1000 });

it('asks again for a call in any spelling, wherever the answer makes it', () => {
  const before = fc.constantFrom(
    '',
    'I need the file. ',
    'It uses `a`:\n```js\nb\n```\n\n',
    '我来读取文件。',
    '- One\n\n',
  );
  const after = fc.constantFrom('', '\n', '\n\nThat should show the cause.');
  expectProperty(fc.property(before, anyCall, after, (...parts) => kindOf(parts.join('')) === 'broken_markup'));
});

it('asks again for a call in a fence, if the answer has nothing else to say', () => {
  const before = fc.constantFrom('', 'Let me read it:\n', '**Tool call:**\n');
  const fenced = fc
    .tuple(fc.constantFrom('', 'json', 'xml'), anyCall)
    .map((parts) => `\`\`\`${parts.join('\n')}\n\`\`\``);
  expectProperty(fc.property(before, fenced, (...parts) => kindOf(parts.join('')) === 'broken_markup'));
});

it('leaves alone an answer that quotes a call', () => {
  const inFence = fc.constantFrom(
    'It looks like this:\n```json\n%\n```',
    '~~~\n%\n~~~\nThat is the form.',
    '```py\n%\n```',
  );
  const inLine = fc.constantFrom(
    'It wrote `%`',
    'I sent % and it failed.',
    'It was %.',
    'I ran:\n- %',
    '> %',
    '它写了%，然后停了。',
  );
  const isAnswer = (around: string, call: string) => kindOf(around.replace('%', () => call)) === 'answer';
  expectProperty(fc.property(inFence, anyCall, isAnswer));
  expectProperty(fc.property(inLine, calls(ONE_LINE, ['"']), isAnswer));
});

it.each([
  'I used grep (with -r) and bash.',
  'Run this:\n```bash\n{ a: 1 }\n```',
  '```bash\n{ echo: 1; }\n```',
  '{"name": "bash", "version": "5.2"}',
  'The <tool_call> tag is never parsed',
  'fetch_page{"url":"a"}',
  'Fixed. The files are found by fast-glob({ cwd: root })',
])('takes %j for an answer', (text) => {
  expect(kindOf(text)).toBe('answer');
});

// Quadratic work on a million characters would not finish.
it.each(['<', '`', ' ', 'bash', 'bash ', '- <bash>', '"name":"bash"', '`grep{}` '])('reads a flood of %j', (unit) => {
  expect(kindOf(`Done. ${unit.repeat(1e6 / unit.length)}\`.`)).toBeTypeOf('string');
});
