import { existsSync, mkdirSync, mkdtempSync, rmSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { View } from '@orca/workspace/view';
import { expect, it, onTestFinished } from 'vitest';
import { failedOutside } from './steps.ts';
import { type Install, idleInstalls, StoredInstall } from './store.ts';

function shelf() {
  const store = mkdtempSync(join(tmpdir(), 'orca-installs-'));
  onTestFinished(() => rmSync(store, { recursive: true }));
  const fill = ({ folder }: StoredInstall): Install => {
    mkdirSync(join(folder, 'files'), { recursive: true });
    const layer = { folder: join(folder, 'files'), paths: [], builtAt: store };
    return { layer, hosts: [], layouts: [], builds: false, unignored: [] };
  };
  /** An install that was last used on this day of 2020. */
  async function old(day: number) {
    const stored = new StoredInstall(store, `day-${day}`);
    const install = (await stored.readOrMake('tree', { since: 0 }, async () => fill(stored))) as Install;
    utimesSync(join(stored.folder, 'install.json'), new Date(2020, 0, day), new Date(2020, 0, day));
    return { folder: stored.folder, layer: install.layer };
  }
  return { store, fill, old };
}

it('makes an install once for all who ask at the same time', async () => {
  const { store, fill } = shelf();
  let made = 0;
  const ask = (stored = new StoredInstall(store, 'key')) =>
    stored.readOrMake('tree', { since: 0 }, async () => (made++, fill(stored)));
  const answers = await Promise.all([ask(), ask(), ask()]);
  expect([made, answers]).toEqual([1, [answers[0], answers[0], answers[0]]]);
});

it("shares a failure with those who waited, but not a tree's own with another tree, nor any with a later asker", async () => {
  const stored = new StoredInstall(shelf().store, 'key');
  const tried: string[] = [];
  const ask = (tree: string, since: number, outside: boolean) =>
    stored.readOrMake(tree, { since }, async () => (tried.push(tree), { ...failedOutside('npm ci', 'no'), outside }));
  await ask('a', 0, false);
  await ask('a', 0, false);
  await ask('b', 0, true);
  await ask('c', 0, true);
  await ask('d', Infinity, true);
  expect(tried).toEqual(['a', 'b', 'd']);
});

it('keeps the latest installs, and one that a session at rest shows until that session is gone', async () => {
  const { store, old } = shelf();
  const [lent, path, folder] = [await old(1), join(store, 'work'), join(store, 'view')];
  const worktree = { repository: join(store, 'gone'), source: join(store, 'gone'), path, branch: '', base: '' };
  const places = { orcaHome: store, userHome: store, cwd: path, folder };
  await new View({ ...places, worktree, env: {}, view: false, copy: [], spared: [] }).lend(lent.layer);
  const others = [await old(2), await old(3), await old(4), await old(5), await old(6)];
  expect([lent, ...others].map((each) => existsSync(each.folder))).toEqual([true, false, true, true, true, true]);

  rmSync(folder, { recursive: true });
  const idle: string[] = [];
  for await (const each of idleInstalls(store, 0, 4)) idle.push(each);
  expect(idle).toEqual([lent.folder]);
});
