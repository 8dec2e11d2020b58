// A project on GitHub, through the user's own `gh`.
import { execFile } from 'node:child_process';
import { codeOf, OrcaError } from '@orca/base';
import type { PublishChoices } from '@orca/runtime/work';
import { object, string } from 'zod';

const GH_SECONDS = 120;
const MAX_TITLE_CHARS = 200;

const repositorySchema = object({
  nameWithOwner: string(),
  url: string(),
  defaultBranchRef: object({ name: string() }),
});

interface Proposal {
  branch: string;
  base: string;
  title: string;
  body: string;
  draft?: boolean;
}

export class GitHub {
  #folder?: string;
  /** Set if the branch goes to a fork. */
  #owner?: string;

  /** Asks gh which repository it would open a pull request in. So a missing gh or login fails before any push. */
  readonly findUpstream: PublishChoices['findUpstream'] = async (folder, { all, push }) => {
    this.#folder = folder;
    const upstream = await this.#view();
    const isUpstream = (name: string): boolean => name.toLowerCase() === upstream.nameWithOwner.toLowerCase();
    const pushedTo = nameIn(push.pushUrl);
    // A remote may still have the name from before its repository was renamed or transferred.
    const head = isUpstream(pushedTo) ? upstream : await this.#view(`${new URL(upstream.url).host}/${pushedTo}`);
    if (!isUpstream(head.nameWithOwner)) [this.#owner] = head.nameWithOwner.split('/');
    const remote = all.find(({ url }) => isUpstream(nameIn(url)))?.name;
    const source = remote ?? (this.#owner ? upstream.url : push.name);
    return { source, defaultBranch: upstream.defaultBranchRef.name };
  };

  /** `isNew` is false if the branch already had an open pull request. */
  async propose({ branch, base, title, body, draft }: Proposal): Promise<{ url: string; isNew: boolean }> {
    const where = ['--head', this.#owner ? `${this.#owner}:${branch}` : branch, '--base', base];
    const text = ['--title', title.slice(0, MAX_TITLE_CHARS).toWellFormed(), '--body-file', '-'];
    try {
      return {
        url: await this.#gh(['pr', 'create', ...where, ...text, ...(draft ? ['--draft'] : [])], body),
        isNew: true,
      };
    } catch (error) {
      const url = /already exists:\s*(\S+)/.exec((error as Error).message)?.[1];
      if (!url) throw error;
      return { url, isNew: false };
    }
  }

  async #view(...name: string[]): Promise<ReturnType<typeof repositorySchema.parse>> {
    const fields = Object.keys(repositorySchema.shape).join();
    return repositorySchema.parse(JSON.parse(await this.#gh(['repo', 'view', ...name, '--json', fields])));
  }

  #gh(args: string[], input = ''): Promise<string> {
    // Forced colours would be in the JSON too.
    const env = { ...process.env, CLICOLOR_FORCE: undefined, GH_FORCE_TTY: undefined };
    return new Promise((resolve, reject) => {
      const child = execFile(
        'gh',
        args,
        { cwd: this.#folder, env, timeout: GH_SECONDS * 1000 },
        (error, stdout, stderr) => {
          if (!error) return resolve(stdout.trim());
          const why = error.killed
            ? `it took more than ${GH_SECONDS} seconds.`
            : stderr.trim() || `exit code ${error.code}.`;
          const missing = "`orca pr` needs GitHub's gh, which was not found. Install it, then run `gh auth login`.";
          reject(new OrcaError(codeOf(error) === 'ENOENT' ? missing : `gh failed: ${why}`, { cause: error }));
        },
      );
      child.stdin?.on('error', () => undefined).end(input);
    });
  }
}

/** `OWNER/REPO`, from a URL in any of git's forms. */
function nameIn(url: string): string {
  return url
    .replace(/(?:\.git)?\/*$/, '')
    .split(/[/:]/)
    .slice(-2)
    .join('/');
}
