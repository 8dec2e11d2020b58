// The root of the command line; program/ has each group of commands. Each command's code is loaded only when it runs.
import { EFFORTS } from '@orca/protocol';
import { Command, Option } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { choice, positive, whole, withEndpointOptions, withSessionOptions } from './options.ts';
import { lazy } from './program/actions.ts';
import { addWorkCommands } from './program/work.ts';
import { addSessionCommands } from './program/sessions.ts';
import { addUpkeepCommands } from './program/upkeep.ts';

const FOOTER = `
Run \`orca login\` or set DEEPSEEK_API_KEY, then try:
  orca exec "fix the failing test" --verifier "npm test"

Exit codes: 0 success, 1 failed, 2 verification_failed, 3 approval_required,
4 budget_exhausted, 5 blocked, 130 cancelled.`;

const QUOTE_A_PROMPT = 'If this is a prompt, put it in quotes.';

/** `orca --mode plan exec` means `orca exec --mode plan`. To drop the flag would run the task without its limits. */
function handDownFlags(program: Command, command: Command): void {
  for (const option of program.options) {
    const name = option.attributeName();
    if (program.getOptionValueSource(name) !== 'cli') continue;
    if (!command.options.some(({ long }) => long === option.long))
      command.error(`error: orca ${command.name()} has no option '${option.long}'`);
    command.setOptionValueWithSource(name, program.getOptionValue(name), 'cli');
  }
}

export function createProgram(): Command {
  const program = new Command('orca')
    .description('A DeepSeek-native coding agent and multi-agent runtime.')
    .version(manifest.version)
    .enablePositionalOptions()
    .helpCommand(true)
    .configureOutput({
      outputError: (text, write) => write(text.replace(/too many arguments.*/, `$& ${QUOTE_A_PROMPT}`)),
    })
    .hook('preSubcommand', handDownFlags)
    .addHelpText('after', FOOTER);

  withSessionOptions(program)
    .argument('[prompt...]', 'open the TUI on a new session')
    .addOption(new Option('--continue', "open the TUI on this project's last session").conflicts('resume'))
    .option('--resume [id]', 'open the TUI on this session, or on a picker')
    // For `npm start`.
    .addOption(new Option('--demo-without-key').hideHelp())
    .action(lazy(() => import('./commands/attach.ts'), 'open'));

  withSessionOptions(program.command('exec'))
    .description('run one turn here and print the answer')
    .argument('[prompt...]', 'the task; with none, or a last word -, stdin is read')
    .option('--resume <id>', 'go on with this session; the prompt is then optional')
    .option('--continue', "go on with this folder's last session")
    .option('--keep-services', 'let what the model leaves running outlive Orca; needs --mode full-auto')
    .option('--output-schema <file>', 'end with JSON that fits this JSON Schema, and print only that')
    .addOption(
      choice('--output-format <format>', 'the answer, or one JSON event a line', ['text', 'jsonl']).default('text'),
    )
    .action(lazy(() => import('./commands/exec.ts'), 'exec'));

  withEndpointOptions(program.command('review'))
    .description('have a read-only reviewer read a diff; exits 2 if it has findings')
    .option('--base <ref>', 'review all since the branch left this one (default: what is uncommitted)')
    .addOption(choice('--fail-on <severity>', 'the least that exits 2', ['high', 'medium', 'low']).default('low'))
    .option('--json', 'print the findings as JSON')
    .option('--cwd <folder>', 'the project (default: here)')
    .option('--agent <name>', 'the reviewer (default: reviewer)')
    .addOption(choice('--effort <level>', 'how hard the model thinks (default: high)', EFFORTS))
    .option('--max-steps <n>', 'model requests (default: 200)', whole)
    .option('--max-cost-usd <usd>', 'cost (default: 5)', positive)
    .action(lazy(() => import('./commands/code-review.ts'), 'review'));

  addSessionCommands(program.commandsGroup('Sessions in the background (an id may be a unique prefix, or last):'));
  addWorkCommands(program.commandsGroup("A session's work:"));
  addUpkeepCommands(program.commandsGroup('Set-up and upkeep:'));
  // Set last, or every command would inherit it.
  return program.showHelpAfterError('`orca --help` lists the commands; `orca attach last` goes back to a session.');
}
