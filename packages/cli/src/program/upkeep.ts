import { Argument, type Command } from 'commander';
import { positive, TEAM_HELP, whole, withEndpointOptions, withTurnOptions } from '../options.ts';
import { lazy } from './actions.ts';

export function addUpkeepCommands(program: Command): void {
  program
    .command('worker')
    .description("serve remote sessions' turns from Temporal")
    .option('--slots <n>', 'turns at once (default: the number of cores)', whole)
    .option('--name <name>', "how `orca ps` shows it (default: the machine's name)")
    .action(lazy(() => import('../commands/worker.ts'), 'worker'));

  program
    .command('init')
    .description("find and try this project's verifier and hosts, and write .orca/config.toml")
    .option('--cwd <folder>', 'the project (default: here)')
    .option('--verifier <command>', 'use this one')
    .option('--no-verify', 'do not try the verifier')
    .option('--dry-run', 'write nothing')
    .option('--yes', 'do not ask first')
    .option('--unsandboxed', "while no sandbox works here, let this project's verifier and installs run without one")
    .action(lazy(() => import('../commands/init.ts'), 'init'));

  withEndpointOptions(program.command('login'))
    .description('check an API key at no cost, and store it; reads stdin when that is not a terminal')
    .option('--forget', "remove this host's stored key")
    .action(lazy(() => import('../commands/login.ts'), 'login'));

  withEndpointOptions(program.command('doctor'))
    .description('check the set-up, without spending a token')
    .option('--cwd <folder>', 'the project (default: here)')
    .option('--json', 'print the checks as JSON')
    .action(lazy(() => import('../commands/doctor.ts'), 'doctor'));

  program
    .command('prune')
    .description('free the disk that merged and old sessions hold; journals and unmerged work stay')
    .option('--dry-run', 'only say what would be freed')
    .option('--older-than <days>', 'when a session counts as old', positive, 30)
    .action(lazy(() => import('../commands/prune.ts'), 'prune'));

  program
    .command('usage')
    .description('total cost, cache hits and repairs by day, model and project')
    .option('--days <n>', 'only the last n days, today included', whole)
    .option('--json', 'print the totals as JSON')
    .action(lazy(() => import('../commands/usage.ts'), 'usage'));

  withTurnOptions(program.command('acp'))
    .description('serve an editor over the Agent Client Protocol')
    .option('--team', TEAM_HELP)
    .action(lazy(() => import('../commands/acp.ts'), 'acp'));

  program
    .command('trust')
    .description("let this project's config, hooks and .mcp.json take effect")
    .option('--cwd <folder>', 'the project (default: here)')
    .option('--revoke', 'take that back')
    .action(lazy(() => import('../commands/trust.ts'), 'trust'));

  const logins = (): Promise<typeof import('../commands/mcp.ts')> => import('../commands/mcp.ts');
  const mcp = program.command('mcp').description('log in to remote MCP servers');
  mcp
    .command('login <name>')
    .description('log in to a server in a browser, and store its tokens')
    .option('--cwd <folder>', 'the project (default: here)')
    .option('--no-open', 'only print the URL')
    .action(lazy(logins, 'login'));
  mcp
    .command('logout <name>')
    .description("remove a server's stored tokens")
    .option('--cwd <folder>', 'the project (default: here)')
    .action(lazy(logins, 'logout'));

  const control = (): Promise<typeof import('../commands/daemon.ts')> => import('../commands/daemon.ts');
  const daemon = program.command('daemon').description('control the process that hosts background sessions');
  daemon
    .command('start')
    .description('start it now; other commands start it when they need it')
    .action(lazy(control, 'start'));
  daemon
    .command('stop')
    .description('stop it')
    .option('--force', 'cancel the turns under way')
    .action(lazy(control, 'stop'));
  daemon
    .command('status')
    .description('say whether it runs')
    .option('--json', 'print JSON')
    .action(lazy(control, 'status'));

  withEndpointOptions(program.command('probe'))
    .description('ask the endpoint how it behaves today (spends tokens)')
    .argument('[name...]', 'which probes to run (default: all)')
    .option('--runs <n>', 'tries for each conformance figure', whole, 5)
    .option('--yes', 'do not ask before spending')
    .option('--json', 'print the findings as JSON')
    .action(lazy(() => import('../commands/probe.ts'), 'probe'));

  const completion = (): Promise<typeof import('../commands/completion.ts')> => import('../commands/completion.ts');
  program
    .command('completion')
    .description('print a script that completes commands, flags and ids')
    .addArgument(new Argument('<shell>', 'bash, zsh or fish').choices(['bash', 'zsh', 'fish']))
    .action(lazy(completion, 'completion'));
  program.command('__complete [word...]', { hidden: true }).action(lazy(completion, 'complete'));

  program
    .command('demo')
    .description('watch Orca work on a scripted model; needs no key')
    .action(lazy(() => import('../commands/demo.ts'), 'demo'));
}
