import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { draftBeside, replaceFile, writePrivate, writePrivateSync } from './files.ts';
import { isLocked, takeLock, withLock } from './lock.ts';

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'orca-base-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return { folder, path: join(folder, 'file') };
}

it.each([writePrivate, writePrivateSync])('replaces a link, and leaves its target alone: %o', async (write) => {
  const { folder, path } = scratch();
  writeFileSync(join(folder, 'target'), 'old');
  symlinkSync('target', path);
  await write(path, 'new');
  expect([path, join(folder, 'target')].map((each) => readFileSync(each, 'utf8'))).toEqual(['new', 'old']);
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

it('keeps the old file and no draft when a write fails or is refused', async () => {
  const { folder, path } = scratch();
  writeFileSync(path, 'old');
  const halfThen = (end: () => boolean) => replaceFile(path, draftBeside(path), (at) => writeFile(at, 'ha').then(end));
  await halfThen(() => false);
  await expect(halfThen(() => JSON.parse('{'))).rejects.toThrow(SyntaxError);
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([['file'], 'old']);
});

it('keeps others out of a lock until it is closed', async () => {
  const { path } = scratch();
  const lock = await takeLock(path);
  expect([await isLocked(path), await takeLock(path)]).toEqual([true, undefined]);
  await expect(withLock(path, { waitMs: 0, name: 'it' }, async () => 1)).rejects.toThrow('has held it');
  await expect(withLock(path, { signal: AbortSignal.abort() }, async () => 1)).rejects.toThrow('aborted');
  const waiting = withLock(path, {}, () => isLocked(path));
  await lock?.close();
  expect([await waiting, await isLocked(path)]).toEqual([true, false]);
});
