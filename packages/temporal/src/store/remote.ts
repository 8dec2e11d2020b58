// The git remote, and the bare repository on this machine through which journals reach it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, messageOf, OrcaError } from '@orca/base';
import { sha256 } from '@orca/base/files';
import { withLock } from '@orca/base/lock';
import { type GitOptions, git } from '@orca/workspace/git';

const MINUTE_MS = 60_000;
/** A first push or fetch carries a project's whole history. */
export const TRANSFER_MS = 30 * MINUTE_MS;
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'i18n.commitEncoding=UTF-8',
  'log.showSignature=false',
  'maintenance.auto=false',
  'protocol.version=2',
  'user.name=Orca',
  'user.email=orca@localhost',
].flatMap((setting) => ['-c', setting]);
const FETCH = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];

export class RemoteUnreachable extends OrcaError {}

export async function runGit(args: string[], options: GitOptions): Promise<string> {
  return (await git([...SETTINGS, ...args], { timeoutMs: TRANSFER_MS, ...options })).stdout.toString();
}

export class GitRemote {
  readonly folder: string;
  /** The address without any password. */
  readonly shown: string;
  #ready?: Promise<void>;

  constructor(
    readonly url: string,
    mirrors: string,
    private readonly env: Environment,
  ) {
    this.folder = join(mirrors, `${sha256(url, 16)}.git`);
    this.shown = url.replace(/\/\/[^/@]*:[^/@]*@/, '//');
  }

  /** Runs git in this machine's mirror. */
  async git(args: string[], options?: Partial<GitOptions>): Promise<string> {
    await (this.#ready ??= withLock(`${this.folder}.init`, { waitMs: TRANSFER_MS }, async () => {
      if (!existsSync(join(this.folder, 'objects')))
        await runGit(['init', '--quiet', '--bare', this.folder], { cwd: '/', env: this.env });
    }));
    return runGit(args, { cwd: this.folder, env: this.env, ...options });
  }

  /** A commit that is only its message, and so costs one process to write. */
  async write(message: string, parent?: string): Promise<string> {
    return (await this.git(['commit-tree', EMPTY_TREE, ...(parent ? ['-p', parent] : [])], { input: message })).trim();
  }

  /** Makes the mirror's refs under each prefix the same as the remote's. */
  async fetch(prefixes: readonly string[]): Promise<void> {
    const input = prefixes.map((prefix) => `+${prefix}*:${prefix}*\n`).join('');
    await this.#reach([...FETCH, '--prune', '--stdin', '--', this.url], { input, timeoutMs: 2 * MINUTE_MS });
  }

  /** Brings a commit into another repository, and gives it no ref. */
  async fetchInto(cwd: string, commit: string): Promise<void> {
    await this.#reach([...FETCH, '--', this.url, commit], { cwd });
  }

  async list(pattern: string): Promise<Map<string, string>> {
    const output = await this.#reach(['ls-remote', '--', this.url, pattern], { timeoutMs: MINUTE_MS });
    return new Map([...output.matchAll(/^(\w+)\t(.+)$/gm)].map(([, id = '', ref = '']) => [ref, id]));
  }

  /** All or nothing. `expect` is a ref and the value that it must still have; `objects` lends a project's. */
  async push(refspecs: string[], { expect, objects }: { expect?: [string, string]; objects?: string }): Promise<void> {
    const lease = expect ? [`--force-with-lease=${expect.join(':')}`] : [];
    const variables = objects
      ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${objects.replace(/["\\]/g, '\\$&')}"` }
      : undefined;
    const flags = ['--quiet', '--atomic', '--no-signed', '--no-follow-tags', '--recurse-submodules=no', ...lease];
    await this.#reach(['push', ...flags, '--', this.url, ...refspecs], { variables });
  }

  #reach(args: string[], options: Partial<GitOptions>): Promise<string> {
    return this.git(args, options).catch((error: unknown) => {
      const why = messageOf(error).replaceAll(this.url, this.shown).split('\n').slice(0, 3).join(' ');
      throw new RemoteUnreachable(`Cannot use the git remote ${this.shown}, which is remote.git in the config. ${why}`);
    });
  }
}
