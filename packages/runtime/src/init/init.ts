// `orca init`: proposes a verifier and hosts, tries them, and writes them. No model is asked.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Environment, OrcaError } from '@orca/base';
import { commandsOf, describeVerifier, type Verifier } from '@orca/protocol';
import { type Confinement, coversHost, sandboxProblem } from '@orca/tools';
import { checkLayer } from '../config/check.ts';
import { readToml } from '../config/file.ts';
import { orcaHome, userHome } from '../config/home.ts';
import { loadSettings } from '../config/load.ts';
import { projectRoot } from '../config/project.ts';
import { setTrust } from '../config/project-config.ts';
import { hostsFile, rememberedHosts } from '../config/remembered-hosts.ts';
import { settingsSchema } from '../config/settings.ts';
import { isTrusted, trustedDigests } from '../config/trust.ts';
import { agreedToNoSandbox, agreeToNoSandbox } from '../config/unsandboxed.ts';
import { PROJECT_HOOK_FILES } from '../hooks/hook.ts';
import { addToConfig } from './config-file.ts';
import { Rehearsal, type Trial } from './rehearsal.ts';
import { proposeVerifier } from './propose.ts';
import { findToolchains } from './toolchains.ts';

export { missingVerifierWarning } from './propose.ts';
export type { Trial };

export interface Proposal {
  verifier?: Verifier;
  /** The hosts that are not allowed yet, each with the package manager that named it. */
  network: Map<string, string>;
}

interface InitOptions {
  cwd: string;
  env: Environment;
  /** In place of the one that would be proposed, or that the file has. */
  verifier?: string;
  verify: boolean;
  dryRun: boolean;
  signal: AbortSignal;
  onProgress(message: string): void;
  onWarning(message: string): void;
  /** False stops before the verifier runs or anything is written. */
  accept(proposal: Proposal): Promise<boolean>;
  /** Asked where no sandbox works. Undefined keeps the last answer. */
  acceptNoSandbox(): Promise<boolean | undefined>;
  onTrial(trial: Trial): void;
}

interface InitResult {
  root: string;
  file: string;
  status: 'written' | 'unchanged' | 'not_written';
  /** What came with the project and waits for `orca trust`. With any, the file is not in effect. */
  untrusted: string[];
}

/** Trust covers these too, so it is never given on their behalf. */
const ALSO_TRUSTED = ['.mcp.json', ...PROJECT_HOOK_FILES];

async function mayLackSandbox(root: string, options: InitOptions): Promise<boolean> {
  const { env, signal, dryRun } = options;
  const agrees = (await options.acceptNoSandbox()) ?? agreedToNoSandbox(root, env);
  if (signal.aborted) return false;
  if (!dryRun) await agreeToNoSandbox(root, env, agrees);
  if (!agrees) {
    options.onWarning(
      'The verifier is not tried, and sessions that need it will not start. `orca init --unsandboxed` lets it run.',
    );
  }
  return agrees;
}

export async function initProject(options: InitOptions): Promise<InitResult> {
  const { cwd, env, signal } = options;
  const [root, home] = [projectRoot(cwd, env), orcaHome(env)];
  const file = join(root, '.orca', 'config.toml');
  if (root === userHome(env) || join(root, '.orca') === home) {
    throw new OrcaError(`${root} holds your own settings. Run \`orca init\` in a project.`);
  }
  const written = (await readToml(file)) ?? {};
  const foreign = [
    ...(Object.keys(written).length > 0 ? ['.orca/config.toml'] : []),
    ...ALSO_TRUSTED.filter((name) => existsSync(join(root, name))),
  ];
  const own = settingsSchema.parse(checkLayer(file, written, []));
  const trusted = isTrusted(home, root);
  const { settings, warnings, awaitsTrust } = await loadSettings({ cwd: root, env, flags: {} });
  for (const warning of warnings) options.onWarning(warning);

  const toolchains = findToolchains(root);
  const verifier = options.verifier ?? own.verifier ?? proposeVerifier(toolchains);
  if (!verifier && toolchains.length === 0) {
    throw new OrcaError(
      `${root} has no tests that Orca knows how to run. Name the command: orca init --verifier "./run-tests"`,
    );
  }

  const allowed = [...settings.sandbox.network, ...rememberedHosts(hostsFile(home, root))];
  const network = new Map<string, string>();
  const untrusted = awaitsTrust ? ['.orca/config.toml'] : trusted ? [] : foreign;
  const result: InitResult = { root, file, status: 'not_written', untrusted };
  const problem = await sandboxProblem(env);
  if (problem) options.onWarning(`${problem} Until then, each command needs approval.`);
  const open = (confinement: Confinement): Promise<Rehearsal> =>
    Rehearsal.open({ ...options, root, settings, confinement });
  let rehearsal = problem ? undefined : await open('workspace');
  try {
    for (const { name, inquiry } of toolchains) {
      if (!rehearsal || !inquiry || signal.aborted) continue;
      options.onProgress(`Asking ${name} for its registries`);
      const hosts = (await rehearsal.ask(inquiry)).toSorted();
      if (hosts.length === 0 && !signal.aborted) options.onWarning(`${name} named no registry. Is it installed?`);
      for (const host of hosts) if (!coversHost([...allowed, ...own.sandbox.network], host)) network.set(host, name);
    }
    if (signal.aborted || !(await options.accept({ verifier, network }))) return result;
    if (problem && verifier && (await mayLackSandbox(root, options)) && options.verify) rehearsal = await open('none');
    if (rehearsal && verifier && options.verify) {
      options.onProgress(`Trying ${describeVerifier(verifier)}`);
      const trial = await rehearsal.verify(commandsOf(verifier), [...allowed, ...network.keys()]);
      if (!signal.aborted) options.onTrial(trial);
    }
  } finally {
    await rehearsal?.close();
  }
  if (signal.aborted || options.dryRun) return result;

  const additions = { verifier: verifier === own.verifier ? undefined : verifier, network: [...network.keys()] };
  if (!additions.verifier && network.size === 0) return { ...result, status: 'unchanged' };
  await addToConfig(root, additions);
  if (untrusted.length === 0) await setTrust(home, root, true, [...(await trustedDigests(home, root))]);
  return { ...result, status: 'written' };
}
