import { describeVerifier, EXIT_CODES, formatDuration } from '@orca/protocol';
import { listed, OrcaError } from '@orca/base';
import { workingFolder } from '@orca/runtime';
import { initProject, type Proposal, type Trial } from '@orca/runtime/init';
import { cwdOf } from '../options.ts';
import { ask, canAsk, confirm, notify, say, warn } from '../output/terminal.ts';
import { interruption } from '../signals.ts';

const SHOWN_LINES = 20;

interface Options {
  cwd?: string;
  verifier?: string;
  verify: boolean;
  dryRun?: boolean;
  yes?: boolean;
  unsandboxed?: boolean;
}

function showProposal({ verifier, network }: Proposal): void {
  say(`Verifier  ${verifier ? describeVerifier(verifier) : 'none found; name one with --verifier'}`);
  const hosts = [...network].map(([host, manager]) => `${host} (${manager})`);
  say(`Network   ${hosts.join(', ') || 'nothing to add'}`);
  if (hosts.length > 0) say('          Commands will reach these unasked, and can send them data.', 'dim');
}

function showTrial({ passed, ending, ms, output, causes }: Trial): void {
  if (passed) say(`The verifier passed in ${formatDuration(ms)}.`, 'green');
  else say(`The verifier ${ending}.`, 'red');
  for (const line of passed ? [] : output.trimEnd().split('\n').slice(-SHOWN_LINES)) say(`  ${line}`, 'dim');
  for (const cause of causes) say(cause);
}

export async function init(options: Options): Promise<number> {
  if (options.verifier?.trim() === '') throw new OrcaError('--verifier needs a command.');
  const signal = interruption();
  const { root, file, status, untrusted } = await initProject({
    cwd: await workingFolder(cwdOf(options)),
    env: process.env,
    verifier: options.verifier?.trim(),
    verify: options.verify,
    dryRun: options.dryRun ?? false,
    signal,
    onProgress: (message) => notify(`${message} …`, 'dim'),
    onWarning: warn,
    onTrial: showTrial,
    async accept(proposal) {
      showProposal(proposal);
      if (options.yes || !canAsk()) return true;
      return /^(y|yes)?$/i.test((await ask('Go on with these? [Y/n] ', signal)) ?? 'no');
    },
    async acceptNoSandbox() {
      if (options.unsandboxed || options.yes || !canAsk()) return options.unsandboxed;
      say("With no sandbox, the verifier and installs run the model's code with all your rights.", 'yellow');
      return confirm('Allow that in this project?', signal);
    },
  });

  say(
    { written: `Wrote ${file}.`, unchanged: `Nothing to add to ${file}.`, not_written: 'Nothing was written.' }[status],
  );
  if (status !== 'not_written' && untrusted.length > 0) {
    const cure = `Read ${listed(untrusted)}, which Orca did not write, then run \`orca trust\` in ${root}.`;
    say(`It is not in effect yet. ${cure}`, 'yellow');
  }
  return signal.aborted ? EXIT_CODES.cancelled : 0;
}
