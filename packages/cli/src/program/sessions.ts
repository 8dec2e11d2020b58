import { type Command } from 'commander';
import { choice, port, positive, whole, withSessionOptions, withTurnOptions } from '../options.ts';
import { lazy } from './actions.ts';

export function addSessionCommands(program: Command): void {
  const steer = (): Promise<typeof import('../commands/steer.ts')> => import('../commands/steer.ts');

  withSessionOptions(program.command('spawn'))
    .description('start one background session per prompt, and print their ids')
    .argument('[prompt...]', 'each argument is one task, so quote it')
    .option('--tasks <file>', 'a file with one prompt a line; - for stdin')
    .option('--no-worktree', 'work in the folder itself, not in a git worktree of its own')
    .option('--attempts <n>', 'race this many sessions on each task; the first to pass --verifier wins', whole)
    .option('--off-peak', "hold requests during DeepSeek's peak hours, which halves the bill")
    .option('--remote', "run on the pool's workers, and go on while this machine is off")
    .action(lazy(() => import('../commands/spawn.ts'), 'spawn'));

  withSessionOptions(program.command('batch'))
    .description("run a backlog's tasks, land them on one verified branch, and print the batch's id")
    .argument('[file]', 'Markdown with a heading, box or list item for each task, or a JSON list; - for stdin')
    .option('--dry-run', 'print the tasks and their order, and start nothing')
    .option('--json', 'with --dry-run, print them as JSON')
    .option('--update <batch>', 'give that batch the new tasks, and reword or drop those that have not started')
    .option('--plan <goal>', 'have the planner write the file (default: backlog.md), and start nothing')
    .option('--max-batch-cost-usd <usd>', 'cost of the whole batch (default: 20)', positive)
    .option('--off-peak', "hold requests during DeepSeek's peak hours, which halves the bill")
    .option('--remote', "run the tasks on the pool's workers; they still land from this machine")
    .action(lazy(() => import('../commands/batch.ts'), 'batch'));

  program
    .command('ps [id]')
    .description("list sessions, those that need you first, or a batch's tasks, or a team")
    .option('--all', 'include older finished sessions')
    .option('--project [folder]', 'only the sessions of the project there (default: here)')
    .option('--json', 'print every session as JSON')
    .action(lazy(() => import('../commands/ps.ts'), 'ps'));

  program
    .command('attach [id]')
    .description('open the TUI on a session or a batch, or on the dashboard')
    .action(lazy(() => import('../commands/attach.ts'), 'attach'));

  program
    .command('inspect [id]')
    .description('watch and replay sessions and batches on their statecharts, in a browser')
    .option('--port <n>', 'the loopback port (default: any free one)', port)
    .option('--no-open', 'only print the URL')
    .option('--stately', "also feed states, event names and counters to Stately's hosted inspector")
    .addOption(choice('--print <format>', 'print the machine and exit', ['mermaid', 'json']))
    .addOption(
      choice('--machine <name>', 'the one to print (default: session)', [
        'session',
        'batch',
        'queue',
        'task',
        'trial',
        'race',
      ]),
    )
    .action(lazy(() => import('../commands/inspect.ts'), 'inspect'));

  program
    .command('wait')
    .description('wait until each session or batch has an outcome or needs you')
    .argument('[id...]', 'default: every background turn that no wait has reported yet')
    .option('--any', 'only until the first does, and report that one')
    .option('--timeout <seconds>', 'give up, with exit code 124', positive)
    .option('--json', 'print them as JSON')
    .action(lazy(() => import('../commands/wait.ts'), 'wait'));

  withTurnOptions(program.command('send <id> <text...>'))
    .description('steer a session or a BATCH/TASK, answer its question, or start its next turn')
    .option('--to <name>', 'write to this teammate of the session')
    .action(lazy(steer, 'send'));

  withTurnOptions(program.command('resume [id...]'))
    .option('--all', 'every task that stopped short, except those that you cancelled')
    .description('go on with unfinished tasks, each on a new budget')
    .option('--off-peak', "hold requests during DeepSeek's peak hours")
    .option('--no-off-peak', 'stop waiting for off-peak hours')
    .option('--max-batch-cost-usd <usd>', 'a new cap for a batch, counting what it has spent', positive)
    .action(lazy(steer, 'resume'));

  program
    .command('cancel <id>')
    .description("stop a session's turn or a batch, or drop a BATCH/TASK")
    .action(lazy(steer, 'cancel'));

  program
    .command('approve <id>')
    .description("allow the call that a session is waiting on, or let a batch's held tasks land")
    .option('--task <name...>', 'only these tasks of the batch')
    .option('--follow-ups', 'instead, accept the follow-up tasks that the batch has proposed')
    .option('--always', 'allow calls like it for the session, and a refused host for the project')
    .option('--request <id>', 'only if this is still the open request')
    .action(lazy(steer, 'approve'));

  program
    .command('deny <id> [reason...]')
    .description('refuse that call or a held task; the reason reaches the model, and with none the task is dropped')
    .option('--request <id>', 'only if this is still the open request')
    .action(lazy(steer, 'deny'));

  program
    .command('logs <id>')
    .description('show a session')
    .option('-f, --follow', 'keep printing until the turn ends')
    .option('-v, --verbose', "add each step's raw reply, repairs, results and context size")
    .option('--json', 'print its events')
    .action(lazy(() => import('../commands/logs.ts'), 'logs'));
}
