import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { codeOf, type Environment, listed, messageOf, OrcaError } from '@orca/base';
import { replaceFile } from '@orca/base/files';
import { joinNames, onDisk, toName, toText } from '../git/names.ts';
import type { Step } from '../snapshots/snapshots.ts';
import { blockerOf, statIfThere } from '../snapshots/version.ts';
import { LFS_OBJECTS, lfsObjectsOnlyIn, linkLfsObject } from './large-files.ts';
import { droppedEntries, keyOf, lostObjects, lostRefs, lostStaged } from './losses.ts';
import { commitAt, isObjectId, refsIn, STASH, TABLE_REFS } from './refs.ts';
import { TABLES, writeToTables } from './reftable.ts';
import type { Mark, Vault } from './vault.ts';

/** Paths are absolute. */
interface Restored {
  restored: string[];
  refused: { path: string; why: string }[];
}

/**
 * Puts back what a repository lost in these steps, and mends overwritten objects. It only adds: a commit that a
 * moved ref would leave behind gets a branch of its own. Doing it twice is the same as doing it once.
 */
export async function restoreHistory(vault: Vault, steps: readonly Step[], env: Environment): Promise<Restored> {
  const restorer = new Restorer(vault, env);
  await restorer.putObjects(await vault.objects.damaged());
  for (const { before, after } of steps)
    await restorer.putObjects(await lostObjects(vault, vault.read(before), vault.read(after), env));
  for (const { before, after } of spansOf(steps).reverse()) {
    const [was, left] = [vault.read(before), vault.read(after)];
    const found = await restorer.now(was.checkout);
    await restorer.putRefs(was, left);
    await restorer.putStaged(was, left, found);
  }
  if (steps.length > 0) await restorer.keepTips(steps);
  return restorer.result;
}

/** Steps with nothing between them count as one, so a stash that was pushed and popped does not come back. */
function spansOf(steps: readonly Step[]): Step[] {
  const spans: Step[] = [];
  for (const { before, after } of steps) {
    const last = spans.at(-1);
    if (last?.after === before) last.after = after;
    else spans.push({ before, after });
  }
  return spans;
}

class Restorer {
  readonly #restored = new Set<string>();
  readonly #refused = new Map<string, string>();

  constructor(
    private readonly vault: Vault,
    private readonly env: Environment,
  ) {}

  get result(): Restored {
    const pathOf = (name: string): string => join(this.vault.gitDir, toText(name));
    return {
      restored: [...this.#restored].sort().map(pathOf),
      refused: [...this.#refused].map(([name, why]) => ({ path: pathOf(name), why })),
    };
  }

  async putObjects(names: string[]): Promise<void> {
    for (const name of names) await this.#attempt(`objects/${name}`, 'objects', () => this.vault.objects.putBack(name));
  }

  async putRefs(before: Mark, after: Mark): Promise<void> {
    const lost = await lostRefs(this.vault, before, after, this.env);
    const [was, left] = [refsIn(before), refsIn(after)];
    const start = await this.now();
    const found = refsIn(start);
    // With no HEAD the folder was wrecked, whereas these files come and go in ordinary work.
    const wrecked = lost.includes('HEAD') && !left.has('HEAD');
    for (const name of wrecked ? before.names : []) {
      // Beside a reftable, HEAD is only a placeholder.
      const isRef = was.has(name) && !before.text(TABLES);
      if (!isRef && name !== TABLE_REFS && !name.startsWith('logs/') && !start.text(name))
        await this.#writeFile(name, before.text(name));
    }
    if (wrecked)
      for (const name of ['refs', 'objects']) await mkdir(join(this.vault.gitDir, name), { recursive: true });

    const { folder, gitDir } = this.vault;
    for (const name of wrecked ? await lfsObjectsOnlyIn(folder, gitDir) : [])
      await this.#attempt(name, LFS_OBJECTS, () => linkLfsObject(folder, gitDir, name));

    const now = refsIn(await this.now());
    for (const name of lost) {
      if (now.get(name) === was.get(name)) continue;
      if (found.has(name) && found.get(name) !== left.get(name)) this.#refused.set(name, 'it has moved since');
      else await this.#write(name, `${was.get(name)}\n`);
    }
    for (const log of before.names.filter((name) => name.startsWith('logs/'))) {
      const ref = log.slice('logs/'.length);
      if (ref === STASH || lost.includes(ref))
        await this.#putLog(log, before.text(log), after.text(log), start.text(log));
    }
    const end = await this.now();
    const stash = end.text(`logs/${STASH}`).trimEnd().split('\n').at(-1)?.split(' ')[1];
    if (isObjectId(stash) && refsIn(end).get(STASH) !== stash) await this.#write(STASH, `${stash}\n`);
    await this.#followHeads(found, refsIn(end));
  }

  /** `found` is how the undo found the repository. What the user has staged since stays. */
  async putStaged(before: Mark, after: Mark, found: Mark): Promise<void> {
    const [lost, now] = [await lostStaged(this.vault, before, after, this.env), await this.now(before.checkout)];
    const missing = lost.filter((name) => now.staged?.get(name) !== before.staged?.get(name));
    const restaged = missing.filter((name) => found.staged?.get(name) !== after.staged?.get(name));
    const entries = missing.flatMap((name) => (restaged.includes(name) ? [] : `${before.staged?.get(name)}\t${name}`));
    const name = `${before.checkout}index`;
    if (restaged.length > 0) this.#refused.set(name, `${listed(restaged.map(toText))} has been staged since`);
    if (entries.length === 0) return;
    await this.#attempt(name, name, async () => {
      const index = join(this.vault.gitDir, toText(name));
      const options = { live: true, index, input: joinNames(entries) };
      // Git would write through a link.
      const done =
        statIfThere(index)?.isFile() !== false &&
        (await this.vault.ask(['update-index', '-z', '--index-info'], this.env, options));
      if (typeof done !== 'string') throw new OrcaError('git could not write it, perhaps because of an index.lock');
    });
  }

  /** Gives a branch to every commit that the steps moved a branch from or to, and that no ref holds now. */
  async keepTips(steps: readonly Step[]): Promise<void> {
    const tips = new Set<string>();
    for (const { before, after } of steps) {
      const [was, left] = [refsIn(this.vault.read(before)), refsIn(this.vault.read(after))];
      for (const name of new Set([...was.keys(), ...left.keys()])) {
        if (!/^HEAD$|^refs\/heads\/(?!orca\/)/.test(name) || was.get(name) === left.get(name)) continue;
        for (const id of [was.get(name), left.get(name)]) if (id && isObjectId(id)) tips.add(id);
      }
    }
    const held = [...refsIn(await this.now()).values()].filter(isObjectId).map((id) => `^${id}`);
    const input = `${[...tips, ...held].join('\n')}\n`;
    const stray = await this.vault.ask(['rev-list', '--ignore-missing', '--parents', '--stdin'], this.env, { input });
    const commits = (stray ?? '').split('\n').map((line) => line.split(' '));
    const parents = new Set(commits.flatMap((ids) => ids.slice(1)));
    for (const [id = ''] of commits)
      if (tips.has(id) && !parents.has(id)) await this.#write(`refs/heads/orca-kept/${id.slice(0, 8)}`, `${id}\n`);
  }

  async #putLog(name: string, before: string, after: string, now: string): Promise<void> {
    const missing = droppedEntries(droppedEntries(before, after).join('\n'), now);
    if (missing.length === 0) return;
    const order = new Map(before.split('\n').map((line, at) => [keyOf(line), at]));
    const placeOf = (line: string): number => order.get(keyOf(line)) ?? order.size;
    const lines = [...missing, ...now.split('\n').filter(Boolean)].sort((a, b) => placeOf(a) - placeOf(b));
    // Git finds `stash@{1}` by the first field of the line after it.
    const chained = lines.map((line, at) => {
      const previous = lines[at - 1]?.split(' ')[1];
      return previous ? previous + keyOf(line) : line;
    });
    await this.#write(name, `${chained.join('\n')}\n`);
  }

  /** An index goes with its HEAD, and keeps what is staged. */
  async #followHeads(from: Map<string, string>, to: Map<string, string>): Promise<void> {
    for (const head of [...to.keys()].filter((name) => /^(?:worktrees\/[^/]+\/)?HEAD$/.test(name))) {
      const [old, now] = [commitAt(from, head), commitAt(to, head)];
      const name = posix.join(posix.dirname(head), 'index');
      const index = join(this.vault.gitDir, toText(name));
      const stats = statIfThere(index);
      if (!now || !isObjectId(now) || old === now || (stats && !stats.isFile()) || blockerOf(this.vault.gitDir, name))
        continue;
      if (stats?.size && !isObjectId(old)) continue;
      const trees = stats?.size && old ? ['-m', '-i', old, now] : [now];
      await this.vault.ask(['read-tree', ...trees], this.env, { live: true, index });
    }
  }

  async now(checkout?: string): Promise<Mark> {
    return this.vault.read(await this.vault.mark(this.env, checkout));
  }

  /** Writes a ref or its log. */
  #write(name: string, text: string): Promise<void> {
    if (!statIfThere(join(this.vault.gitDir, TABLES))) return this.#writeFile(name, text);
    const shown = name.startsWith('logs/') ? 'logs' : name;
    return this.#attempt(TABLES, shown, () => writeToTables(this.vault, name, text, this.env));
  }

  #writeFile(name: string, text: string): Promise<void> {
    return this.#attempt(name, name.startsWith('logs/') ? 'logs' : name, async () => {
      const [path, draft] = [onDisk(this.vault.gitDir, name), onDisk(this.vault.gitDir, 'orca-draft')];
      await mkdir(onDisk(this.vault.gitDir, posix.dirname(name)), { recursive: true });
      await rm(draft, { force: true });
      await replaceFile(path, draft, () => writeFile(draft, text, { encoding: 'latin1', flag: 'wx' }));
    });
  }

  /** `shown` stands for `name` in the result, which would otherwise list every object. */
  async #attempt(name: string, shown: string, work: () => Promise<void>): Promise<void> {
    const { gitDir } = this.vault;
    // A nested repository's own folder may have become a link too.
    const blocker = blockerOf('', `${toName(gitDir).slice(1)}/${name}`);
    if (blocker) return void this.#refused.set(shown, `${posix.basename(toText(blocker))} is no longer a folder`);
    try {
      await work();
      this.#restored.add(shown);
    } catch (error) {
      const code = codeOf(error);
      if (code === 'ENOSPC' || code === 'EDQUOT') throw new OrcaError('The disk is full.');
      if (!code && !(error instanceof OrcaError)) throw error;
      this.#refused.set(shown, code ? `it could not be written (${code})` : messageOf(error));
    }
  }
}
