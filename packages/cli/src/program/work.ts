import { type Command } from 'commander';
import { choice, port, whole } from '../options.ts';
import { lazy } from './actions.ts';

export function addWorkCommands(program: Command): void {
  const work = (): Promise<typeof import('../commands/work.ts')> => import('../commands/work.ts');

  program
    .command('diff <id>')
    .description('show what a session, a batch or a BATCH/TASK has changed')
    .action(lazy(work, 'diff'));

  program
    .command('merge <id...>')
    .description("commit each session's work, verify it, and merge it into your checkout")
    .option('--resolve', 'on a conflict or a failed verifier, have the session or the batch resolve it')
    .option('--ratchet', 'let tests that fail on your branch go on failing, and no others')
    .option('--no-verify', 'do not run the verifier on the merged result')
    .option('--squash', 'make one commit of the work')
    .option('-m, --message <text>', 'the commit message')
    .action(lazy(() => import('../commands/merge.ts'), 'merge'));

  program
    .command('pr <id>')
    .description("push a session's or a batch's branch, and open a pull request with gh")
    .option('--draft', 'open it as a draft')
    .option('--resolve', "if others' commits on the branch conflict or fail the verifier, have the session resolve it")
    .option('--no-verify', "take in others' commits without checking the result")
    .action(lazy(() => import('../commands/pr.ts'), 'pr'));

  program
    .command('shell <id> [command...]')
    .description("open a shell, or run one command after --, where the session's commands run")
    .option('--host-network', "keep your own network, although a server listens in the session's")
    .action(lazy(() => import('../commands/shell.ts'), 'shell'));

  program
    .command('open [id]')
    .description("open a server in a session's sandbox in your browser (default: the last session)")
    .option('--port <port>', 'which of its ports to open (default: the lowest)', port)
    .option('--no-open', 'only print the addresses')
    .action(lazy(() => import('../commands/open.ts'), 'open'));

  program
    .command('rm <id...>')
    .description('remove sessions, with their worktrees and branches')
    .option('--force', 'even if running, or with unmerged work')
    .action(lazy(work, 'remove'));

  program
    .command('undo <id>')
    .description('put back the files that the last turn changed (again to redo), or take off a landed BATCH/TASK')
    .action(lazy(work, 'undo'));

  program
    .command('fork <id>')
    .description('branch a conversation, and print the new id')
    .option('--step <n>', 'keep the history up to the end of this step (default: all)', whole)
    .action(lazy(work, 'fork'));

  program
    .command('export <id>')
    .description("print a step's exact request body, or the whole session as an ATIF trajectory")
    .addOption(choice('--format <format>', 'what to print', ['request', 'atif']).default('request'))
    .option('--step <n>', 'from 1 (default: the last)', whole)
    .action(lazy(() => import('../commands/export.ts'), 'exportSession'));
}
