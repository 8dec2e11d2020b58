import { spawnSync } from 'node:child_process';
import type { Environment } from '@orca/base';

/** For all of one session's searches. What has not been found by then counts as a secret. */
const BUDGET_MS = 3000;
const MAX_OUTPUT_BYTES = 8 << 20;

/**
 * Searches the project's last commit, since a file that a command has only just written proves nothing. Masking cannot
 * wait, so this blocks. It is asked only when a secret turns up away from its name, which is rare.
 */
export class TrackedText {
  #leftMs = BUDGET_MS;

  constructor(
    private readonly root: string,
    private readonly env: Environment,
  ) {}

  /** The lines that hold any of the values, or with `matches`, only the values. */
  find(values: string[], show: 'lines' | 'matches'): string {
    if (this.#leftMs <= 0) return '';
    const started = Date.now();
    const { PATH, HOME, XDG_CONFIG_HOME } = this.env;
    const search = ['grep', '--no-color', '-hIF', ...(show === 'matches' ? ['-o'] : []), '-f', '-', 'HEAD', '--', ':/'];
    const { stdout } = spawnSync('git', ['-c', 'core.fsmonitor=false', ...search], {
      cwd: this.root,
      // A partial clone would otherwise download every file.
      env: { PATH, HOME, XDG_CONFIG_HOME, LC_ALL: 'C', GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '' },
      // Other users can read a process's arguments.
      input: values.join('\n'),
      encoding: 'utf8',
      timeout: this.#leftMs,
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    this.#leftMs -= Date.now() - started;
    return stdout ?? '';
  }
}
