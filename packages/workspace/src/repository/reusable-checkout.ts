// A checkout that serves one commit after another, so that a large project is written out only once. Whatever ran in
// it may have changed its `.git`, so that is made again each time, and the index that Orca trusts is kept outside.
import { lutimesSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { onDisk, toName } from '../git/names.ts';
import { fields } from '../git/output.ts';
import { readConfig, type Setting } from './config.ts';
import { borrowedFolder, exists, removeFolder } from './folders.ts';
import { copyIndex, gitOn } from './session-checkout.ts';
import { all, checkOutSubmodules, makeGitFolder, submodulesOf } from './lend.ts';
import { type Git, ifNo, ignoredAmong, onIndex, type Repository } from './repository.ts';

const BRANCH = 'orca/verify';

export class ReusableCheckout {
  private constructor(
    readonly path: string,
    private readonly index: string,
    private readonly repository: Repository,
    private readonly settings: Setting[],
    private readonly git: Git,
  ) {}

  static async open(path: string, index: string, repository: Repository): Promise<ReusableCheckout> {
    const settings = await readConfig(repository);
    const { git } = gitOn(path, repository, settings);
    // A fresh clone gets each file's mode from the commit, whatever the user's checkout overlooks.
    const own = onIndex((args, options) => git(['-c', 'core.fileMode=true', ...args], options), index);
    await mkdir(path, { recursive: true });
    return new ReusableCheckout(path, index, repository, settings, own);
  }

  /** Gives the folder the files of `commit`, and a repository at it. Untracked files must have been removed. */
  async reset(commit: string): Promise<void> {
    const { path, index, repository, settings } = this;
    const loan = { repository, borrowed: borrowedFolder({ path }) };
    const gitDir = join(path, '.git');
    await mkdir(gitDir);
    await all([
      makeGitFolder(loan, gitDir, settings, commit, BRANCH),
      this.git(['read-tree', '--reset', '-u', commit]),
    ]);
    await all([copyIndex(index, join(gitDir, 'index')), checkOutSubmodules(loan, path, commit)]);
  }

  tracked(): Promise<string[]> {
    return this.git(['ls-files', '-z']).then(fields);
  }

  /** Sets when these files were last changed. Git writes such a file again at each reset, until `refresh`. */
  touch(names: Iterable<string>, time: Date): void {
    for (const name of names) {
      try {
        lutimesSync(onDisk(this.path, name), time, time);
      } catch {
        // A file that the commit lacks has no time to set.
      }
    }
  }

  async refresh(): Promise<void> {
    await this.git(['update-index', '-q', '--ignore-submodules', '--refresh']).catch(ifNo);
  }

  /** The outermost files and folders that the commit does not have. A folder's name ends with a slash. */
  async untracked(): Promise<string[]> {
    return fields(await this.git(['ls-files', '-z', '--others', '--directory']));
  }

  /** Those of `names` that the project's rules ignore. */
  ignored(names: string[]): Promise<string[]> {
    return ignoredAmong(this.git, names);
  }

  /** Removes `untracked`, the repository and the submodules, which leaves only what `reset` can put right. */
  async clear(commit: string, untracked: string[]): Promise<void> {
    const { path, repository } = this;
    const submodules = (await exists(join(path, '.gitmodules'))) ? await submodulesOf(repository.git, commit) : [];
    const names = ['.git', ...submodules.map(({ name }) => toName(name)), ...untracked];
    await all(names.map((name) => removeFolder(onDisk(path, name.replace(/\/$/, '')))));
  }
}
