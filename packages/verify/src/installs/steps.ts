// Runs the commands of an install: in the sandbox, with the project's registries added to the listed hosts.
import { type Confinement, entryForUrl, type NetworkPolicy, type Shell, sandboxProblem } from '@orca/tools';
import type { Project } from '../project.ts';
import { causeOutsideTree } from './failure.ts';
import type { Inquiry } from './registries.ts';

/** A room, or a session's own folder. */
export interface Workplace {
  createShell(options: { network: NetworkPolicy }): Shell;
}

export interface Step {
  command: string;
  /** What the user is told ran, in place of `command`. */
  name: string;
  /** The registries that it may reach. */
  hosts: string[];
}

export interface Failure {
  kind: 'failed';
  command: string;
  output: string;
  /** The cause is not in the tree: no registry, a refused host, no package manager or a full disk. */
  outside: boolean;
}

const INSTALL_MINUTES = 30;
const INQUIRY_SECONDS = 120;
const MAX_OUTPUT_BYTES = 20_000;
const MAX_INQUIRY_BYTES = 50_000;
/** A scheme and an authority, password included. */
const ORIGIN = /https?:\/\/[^\s"'/,)]+/g;
/** What a shell prints for a password in a URL. */
const MASK = /\[secret hidden[^\]]*\]/g;
/** It comes before the line that says what went wrong, and would be quoted as the cause. */
const PIP_HEADING = /^ *error: subprocess-exited-with-error\n/gm;
/** By default these go on trying a registry that is down for more than a minute. */
const SHORT_RETRIES = `export npm_config_fetch_retry_mintimeout=500 npm_config_fetch_retry_maxtimeout=2000 PIP_RETRIES=\${PIP_RETRIES:-2}`;

export function failedOutside(command: string, cause: string, output = ''): Failure {
  return { kind: 'failed', command, output: `InstallError: ${cause}\n${output}`.trim(), outside: true };
}

async function confinementOf({ terms, env }: Project): Promise<Confinement> {
  return terms.mayLackSandbox && (await sandboxProblem(env)) ? 'none' : 'workspace';
}

/** Undefined if it passed. Nothing that it starts outlives it. */
export async function runStep(
  project: Project,
  place: Workplace,
  { command, name, hosts }: Step,
  signal?: AbortSignal,
): Promise<Failure | undefined> {
  const refused = new Set<string>();
  const allowed = (): string[] => [...project.network.allowed(), ...hosts];
  const shell = place.createShell({ network: { allowed, onRefused: ({ host }) => refused.add(host) } });
  const limits = { timeoutSeconds: INSTALL_MINUTES * 60, maxBytes: MAX_OUTPUT_BYTES, signal };
  const { code, output, timedOut, startError } = await shell
    .run(`${SHORT_RETRIES}\n${command}`, { ...limits, confinement: await confinementOf(project) })
    .finally(() => shell.close());
  signal?.throwIfAborted();
  if (startError) return failedOutside(name, 'it could not start', startError);
  if (timedOut) return failedOutside(name, `it took more than ${INSTALL_MINUTES} minutes`, output);
  if (code === 0) return undefined;
  const cause = causeOutsideTree(output, [...refused]);
  return cause
    ? failedOutside(name, cause, output)
    : { kind: 'failed', command: name, output: output.replace(PIP_HEADING, ''), outside: false };
}

/** The entries of `[sandbox] network` that a package manager's downloads need. `enter` goes to its folder. */
export async function askForRegistries(
  place: Workplace,
  { command, next }: Inquiry,
  { enter = '', signal }: { enter?: string; signal?: AbortSignal },
): Promise<string[]> {
  const hosts = new Set<string>();
  const shell = place.createShell({ network: { allowed: () => [], onRefused: ({ host }) => hosts.add(host) } });
  async function ask(question: string): Promise<void> {
    const limits = { timeoutSeconds: INQUIRY_SECONDS, maxBytes: MAX_INQUIRY_BYTES, signal };
    // Warnings link to manuals, which are no registries.
    const { output } = await shell.run(`exec 2>/dev/null\n${enter}\n${question}`, {
      ...limits,
      confinement: 'workspace',
    });
    for (const host of (output.replace(MASK, 'masked').match(ORIGIN) ?? []).flatMap((url) => entryForUrl(url) ?? []))
      hosts.add(host);
  }
  try {
    await ask(command);
    if (next && hosts.size > 0) await ask(next([...hosts]));
    return [...hosts];
  } finally {
    await shell.close();
  }
}
