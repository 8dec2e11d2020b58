import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = resolve(import.meta.dirname, '../../../..');
const pages = ['.', 'docs', 'docs/reference']
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name)))
  .filter((path) => path.endsWith('.md'));

const prose = (path: string) => readFileSync(path, 'utf8').replace(/^```[^]*?^```/gm, '');
const anchors = (path: string) =>
  (prose(path).match(/(?<=^#+ ).*/gm) ?? []).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );

test.each(pages)('every link in %s leads somewhere', (page) => {
  const from = join(ROOT, page);
  const broken = (prose(from).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? []).filter((link) => {
    const [file, anchor] = link.split('#');
    const to = file ? resolve(dirname(from), file) : from;
    return !existsSync(to) || (anchor !== undefined && !anchors(to).includes(anchor));
  });
  expect(broken).toEqual([]);
});
