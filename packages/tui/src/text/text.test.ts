import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { splitByFile } from '../review/files.ts';
import { toCells } from '../shell/cells.ts';
import { diffLines } from './diff.ts';
import { columns, graphemes } from './glyphs.ts';
import { clip, type Line, span, textOf, widthOf } from './line.ts';
import { markdownLines } from './markdown.ts';
import { passages } from './passages.ts';
import { paragraph, verbatim } from './wrap.ts';

const SEEDED = { seed: 7, numRuns: 150 };
const plain = (lines: Line[]) => lines.map((line) => textOf(line).trimEnd());
const pieces = (...from: string[]) =>
  fc.array(fc.constantFrom(...from), { maxLength: 200, size: 'max' }).map((parts) => parts.join(''));
const prose = pieces('a', 'word', ' ', '你', '。', '🎉', '👨‍👩‍👧', 'e\u0301', '🇨🇳');

describe('measuring and wrapping', () => {
  it('counts Chinese and emoji as two columns', () => {
    expect(['你好', '👨‍👩‍👧', '❤️', 'e\u0301'].map(columns)).toEqual([4, 2, 2, 1]);
  });

  it('splits long text as the segmenter would', () => {
    const whole = (text: string) => Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
    fc.assert(
      fc.property(prose, (text) => {
        expect(graphemes(text)).toEqual(whole(text));
      }),
      SEEDED,
    );
  });

  it('never overflows, and loses nothing but the spaces it breaks at', () => {
    const property = fc.property(prose, fc.integer({ min: 2, max: 30 }), (text, width) => {
      const [words, exact] = [paragraph(text, width), verbatim(text, width)];
      expect(Math.max(...[...words, ...exact, clip([span(text)], width)].map(widthOf))).toBeLessThanOrEqual(width);
      expect(words.map(textOf).join('').replaceAll(' ', '')).toBe(text.replaceAll(' ', ''));
      expect(exact.map(textOf).join('')).toBe(text);
    });
    fc.assert(property, SEEDED);
  });

  it('breaks between words, and not before Chinese punctuation', () => {
    expect(plain(paragraph('one two three', 7))).toEqual(['one two', 'three']);
    expect(plain(paragraph('你好吗。好', 6))).toEqual(['你好', '吗。好']);
  });

  it('shows tags, escapes and invisible characters as text', () => {
    const cells = toCells([span('{bold}\x1b[8m\x9b\u202e\u200b')], 13, true);
    expect(cells.map(([, text]) => text).join('')).toBe('{bold}␛[8m���');
  });
});

describe('Markdown', () => {
  it('renders lists, code, links and tables', () => {
    const text =
      '# Hi\n\n9. a **b**\n10. [c](http://d)\n\n```js\nif (a < b) go();\n```\n\n| 名 | n |\n|-|-:|\n| abc | 10 |';
    expect(plain(markdownLines(text, 40)).join('\n')).toBe(
      'Hi\n\n 9. a b\n10. c (http://d)\n\n│ if (a < b) go();\n\n名    n\n───  ──\nabc  10',
    );
  });

  it.each([
    ['**注意：**这是加粗。**注意：**API已变', '<注意：>这是加粗。<注意：>API已变'],
    ['修改了**`a.ts`**文件，见**“配置”**一节', '修改了<a.ts>文件，见<“配置”>一节'],
    ['用API**（新）**需3~5天，**约**6~8次，*“真的”*吗', '用API<（新）>需3~5天，<约>6~8次，<“真的”>吗'],
    ['**a *b* c**, *a **b** c*, ***d***, *Done.*', '<a b c>, <a b c>, <d>, <Done.>'],
    ['**src/**, **/spawn**, **.env**, **read**/**write**', '<src/>, </spawn>, <.env>, <read>/<write>'],
    ['**src/**/*.ts** and **`a**b`** and **__init__.py**', '<src/**/*.ts> and <a**b> and <__init__.py>'],
    ['**/*.ts is **all**', '**/*.ts is <all>'],
  ])('emphasises %s', (text, shown) => {
    const spans = markdownLines(text, 80).flat();
    const marked = spans.map(({ text, styles }) => (styles.length ? `<${text}>` : text));
    expect(marked.join('').replaceAll('><', '')).toBe(shown);
  });

  it.each([
    'pkg/__init__.py and __tests__/a.ts, _a_.scss',
    'src/**/*.ts and lib/**/*.ts',
    '**/node_modules/** and **/*.ts,**/*.js',
    '忽略src/**和lib/**，删掉*.ts和*.js',
    'a/* b/*, *.test.*, test_*.py, *_test.go, log*.txt, */a/*',
    'C:\\Users\\me\\_x, .\\.venv\\*.py, \\\\server\\share, C:\\dir\\\nnext',
    '2*3*4, 2**3 + 4**5, f(*args,**a,**b)',
  ])('shows %s as written', (text) => {
    expect(plain(markdownLines(text, 80)).join('\n')).toBe(text);
  });

  it('highlights code in a language it knows', () => {
    expect(markdownLines('```py\nreturn 1\n```', 40)[0]).toContainEqual(span('return', 'keyword'));
  });

  it('fits any text into its width', () => {
    const marked = pieces(
      '\n',
      '\n\n',
      '- ',
      '> ',
      '1. ',
      '```',
      'ts',
      '|',
      '|-|',
      '**',
      '`',
      '# ',
      '你',
      'word ',
      '<b>',
    );
    const property = fc.property(marked, fc.integer({ min: 20, max: 60 }), (text, width) => {
      expect(Math.max(0, ...markdownLines(text, width).map(widthOf))).toBeLessThanOrEqual(width);
    });
    fc.assert(property, SEEDED);
  });

  it.each([
    ['paragraphs', 'Some words in a paragraph.\n\n'.repeat(400)],
    ['one block of code', `\`\`\`js\n${'# not(a, heading);\n'.repeat(1500)}\`\`\`\n\nAfter.`],
  ])('cuts a long reply of %s into passages, the same whether or not it streamed', (_, text) => {
    const whole = passages({ text, continues: false });
    const streamed = [{ text: '', continues: false }];
    for (const delta of text.match(/.{1,37}/gs) ?? []) {
      const last = streamed.pop() as (typeof whole)[number];
      streamed.push(...passages({ ...last, text: last.text + delta }));
    }
    expect(whole.length).toBeGreaterThan(3);
    expect(streamed).toEqual(whole);
    const shown = whole.flatMap((passage) => plain(markdownLines(passage.text, 60))).filter(Boolean);
    expect(shown).toHaveLength(text.split('\n').filter((line) => line && !line.startsWith('```')).length);
  });
});

it('cuts a reply with no line breaks too, and loses none of it', () => {
  const text = 'a🎉'.repeat(50_000);
  const parts = passages({ text, continues: false }).map((passage) => passage.text);
  expect([parts.join(''), parts.every((part) => part.length < 20_000 && part.isWellFormed())]).toEqual([text, true]);
});

describe('diffs', () => {
  const diff = '--- a\n+++ a\n@@ -9,2 +9,2 @@\n keep\n--- total = 1;\n+-- total = 2;\n@@ -20,0 +21,1 @@\n+++ added\n';

  it('numbers lines, and never takes a changed line for a header', () => {
    expect(plain(diffLines(diff, 40))).toEqual([
      ' 9   keep',
      '10 - -- total = 1;',
      '10 + -- total = 2;',
      '⋮',
      '21 + ++ added',
    ]);
  });

  it('marks the part of a line that changed', () => {
    expect(diffLines(diff, 40)[2]).toContainEqual(span('2', 'good', 'bold', 'underline'));
  });

  it('names each file, with spaces, in Chinese, quoted or renamed', () => {
    const files = splitByFile(
      `diff --git a/a b.txt b/a b.txt\n${diff}` +
        'diff --git "a/\\344\\275\\240.png" "b/\\344\\275\\240.png"\nBinary files differ\n' +
        'diff --git "a/\\"x\\"\\t\\\\101" "b/\\"x\\"\\t\\\\101"\nnew file mode 100644\n' +
        'diff --git a/old b/new\nrename from old\nrename to new\n',
    );
    expect(files.map(({ path, added, removed }) => `${path} ${added} ${removed}`)).toEqual([
      'a b.txt 2 1',
      '你.png 0 0',
      '"x"\t\\101 0 0',
      'new 0 0',
    ]);
  });
});
