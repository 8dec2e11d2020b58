import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { project } from '../repository/fixtures/project.ts';
import { tryMerge } from '../repository/history.ts';
import { repositoryAt } from '../repository/repository.ts';
import { type Relock, settle } from './settle.ts';

/** Merges three versions of one file with real git. The result is undefined while they still conflict. */
async function merger() {
  const { folder, env, sh } = project();
  const repository = await repositoryAt(folder, env);
  return async (path: string, [base, ours, theirs]: string[], relock?: Relock) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    for (const [name, text] of Object.entries({ base, ours, theirs })) writeFileSync(join(folder, '.git', name), text!);
    const put = (name: string) =>
      `cp .git/${name} '${path}'; git add -A; git commit -q --allow-empty -m ${name}; git rev-parse @`;
    const commits = sh(`${put('base')}; ${put('ours')}; git reset -q --hard @^; ${put('theirs')}`).split('\n');
    const trial = await tryMerge(repository.git, ...(commits as [string, string, string]));
    const { clean, tree } = await settle(repository, trial, relock);
    const text = clean ? await repository.git(['cat-file', 'blob', `${tree}:${path}`]) : undefined;
    return { conflicted: !trial.clean, text: text && Buffer.from(text, 'latin1').toString() };
  };
}

/** `@` marks where each version has its own text. */
type Case = [name: string, path: string, frame: string, base: string, ours: string, theirs: string, result?: string];

test.each<Case>([
  ['entries', 'CHANGELOG.md', '# Next\n\n@- Old\n', '', '- Café\n', '- B\n', '- Café\n- B\n'],
  [
    'entries that end alike',
    'docs/news.rst',
    'Changes\n=======\n@',
    '',
    '* A\n  (new)\n',
    '* B\n  (new)\n',
    '* A\n  (new)\n* B\n  (new)\n',
  ],
  ['entries under CRLF and a BOM', 'CHANGES', '\uFEFFNext\r\n@', '', '- A\r\n', '- B\r\n', '- A\r\n- B\r\n'],
  ['entries after a last line with no end', 'HISTORY.txt', '- Old@', '', '\n- A', '\n- B\n', '\n- A\n- B\n'],
  [
    'the first entries of a section',
    'CHANGELOG.md',
    '## Next\n\n@## 1.0\n',
    '',
    '### Added\n\n- A\n\n',
    '### Added\n\n- B\n\n',
    '### Added\n\n- A\n- B\n\n',
  ],
  ['paragraphs', 'NEWS.md', '# Next\n\n@Old.\n', '', 'An A.\n\n', 'A B.\n\n', 'An A.\n\nA B.\n\n'],
  ['an entry that one side has too', 'CHANGELOG.md', '# Next\n@', '', '- A\n- B\n', '- B\n', '- A\n- B\n'],
  ['a release', 'CHANGELOG.md', '## Next\n@- Old\n', '', '## 2.0\n', '- B\n'],
  ['a release in plain text', 'NEWS', '@- Old\n', '', 'Version 2.0\n', '- B\n'],
  ['an entry that was reworded', 'CHANGELOG.md', '# Next\n@', '- Old\n', '- Older\n', '- Old\n- B\n'],
  ['lines of code', 'history.js', 'a();\n@', '', 'b();\n', 'c();\n'],
  [
    'crates',
    'Cargo.toml',
    '[dependencies]\n@',
    '',
    'z = "1"\n',
    'b = { version = "2" }\n',
    'b = { version = "2" }\nz = "1"\n',
  ],
  ['one crate at two versions', 'Cargo.toml', '[dependencies]\n@', '', 'a = "1"\n', 'a = "2"\n'],
  [
    'a list that both open up',
    'pyproject.toml',
    'dependencies = [@]\n',
    '"a"',
    '\n  "a",\n  "c>1",\n',
    '\n  "a",\n  "b[x]",\n',
    '\n  "a",\n  "b[x]",\n  "c>1",\n',
  ],
  [
    'a list that one also takes from',
    'pyproject.toml',
    'dependencies = [@]\n',
    '"a"',
    '\n  "c",\n',
    '\n  "a",\n  "b",\n',
  ],
  ['requirements', 'requirements-dev.txt', 'z\n@', '', 'b==1\n', 'c>=2  # new\n', 'b==1\nc>=2  # new\n'],
  ['requirements with hashes', 'requirements.txt', 'z\n@', '', 'b==1 \\\n  --hash=1\n', 'c==1 \\\n  --hash=1\n'],
  [
    'modules',
    'go.mod',
    'module m\n\nrequire @\n',
    'a.io/a v1.0.0',
    '(\n\ta.io/a v1.0.0\n\tc.io/c v1.0.0\n)',
    '(\n\ta.io/a v1.0.0\n\tb.io/b v0.1.0 // indirect\n)',
    '(\n\ta.io/a v1.0.0\n\tb.io/b v0.1.0 // indirect\n\tc.io/c v1.0.0\n)',
  ],
])('%s', async (_, path, frame, base, ours, theirs, result) => {
  const merge = await merger();
  const whole = (text: string) => frame.replace('@', text);
  expect(await merge(path, [base, ours, theirs].map(whole))).toEqual({
    conflicted: true,
    text: result && whole(result),
  });
});

test('a package.json that is resolved has every change of both sides, and no other', async () => {
  const merge = await merger();
  const change = fc.record({ at: fc.nat(9), version: fc.constantFrom(undefined, '2', '3') });
  const changes = fc.array(change, { minLength: 1, maxLength: 2 });
  const start = fc.array(fc.constantFrom(undefined, '1'), { minLength: 10, maxLength: 10 });
  type Versions = (string | undefined)[];
  const field = (versions: Versions) => Object.fromEntries(versions.map((version, at) => ['abcde'[at], version]));
  const manifest = (all: Versions) =>
    `${JSON.stringify({ dependencies: field(all.slice(0, 5)), devDependencies: field(all.slice(5)) }, null, 2)}\n`;
  let resolved = 0;
  for (const [base, ...edits] of fc.sample(fc.tuple(start, changes, changes), {
    seed: 1,
    numRuns: Number(process.env.RUNS ?? 30),
  })) {
    const [ours, theirs] = edits.map((each) =>
      each.reduce((all, { at, version }) => all.with(at, version), base as Versions),
    );
    const { conflicted, text } = await merge('package.json', [base, ours!, theirs!].map(manifest));
    if (!conflicted || !text) continue;
    resolved++;
    const both = base.map((was, at) =>
      ours![at] === was ? theirs![at] : [was, ours![at]].includes(theirs![at]) ? ours![at] : 'clash',
    );
    expect(JSON.parse(text)).toEqual(JSON.parse(manifest(both)));
  }
  expect(resolved).toBeGreaterThan(5);
}, 600_000);

test('a lockfile that is written again must have the versions that either side chose', async () => {
  const merge = await merger();
  const lock = (...pins: string[]) => pins.map((pin) => `checksum = "${pin.repeat(64)}"\n`).join('');
  const versions = [lock('0', '1'), lock('0', '1', 'a'), lock('0', '2')];
  const writing = async (text: string) => (await merge('Cargo.lock', versions, async () => Buffer.from(text))).text;
  expect(await writing(lock('0', '2', 'a'))).toBe(lock('0', '2', 'a'));
  for (const lacking of [lock('0', '1', 'a'), lock('0', '2'), lock('9', '2', 'a')])
    expect(await writing(lacking)).toBeUndefined();
});
