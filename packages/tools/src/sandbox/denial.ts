// Tells a failure that is the sandbox's doing from the command's own, and names the cure.
import { basename } from 'node:path';
import { listed } from '@orca/base';
import type { RefusedHost } from '../network/route.ts';
import type { Confinement, Sealed } from './boundary.ts';

/** A script without its x bit also says "Permission denied". */
export const NOT_EXECUTABLE = 126;

const WRITE = /read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|operation not permitted|permission denied/i;
/** SQLite has words of its own for it. */
const READ_ONLY =
  /read-only file system|\bEROFS\b|resource busy|\bEBUSY\b|operation not permitted|\bEPERM\b|readonly database|unable to open database/i;
const NETWORK =
  /network is unreachable|network (was|connectivity is) disabled|ENETUNREACH|EAI_AGAIN|\bENOTFOUND\b|could not resolve|name resolution|name or service not known|no such host|UnknownHostException|(couldn't|could not|cannot|failed to) connect|connection refused|ECONNREFUSED/i;
const MISSING_IN_TMP = /(^|[\s'"])\/tmp\/\S{1,200} .{0,20}no such file|no such file.{0,30}[\s'"]\/tmp\//im;
/** What git says when it cannot sign a commit or a tag, with GnuPG or with an SSH key. */
const SIGNING =
  /^error: (?:gpg failed to sign the data|Couldn't (?:load public key|get agent socket|find key in agent)|unable to sign the tag)/m;
/** Before 2.39, git prints only the failed fetch and the object that it lacks. */
const PARTIAL_CLONE =
  /from promisor remote|^(fatal: .*|and the repository exists\.)\nfatal: (unable to read|Cannot read blob) [\da-f]{40}/m;
const REFUSED = /^\[sandbox\] Refused ([\w.:[\]-]{1,300}), /gm;

const NO_COPY = /^\[sandbox\] Read-only, because undo has no copy: (.{1,2000})\. A change there/m;

const OBEY = 'Do not work around that; tell the user if it stops the task.';
const RULED = /^\[sandbox\] (The user's rules .{1,2000})\. Do not work around/m;

type Denial =
  | { kind: 'ruled'; what: string }
  | { kind: 'hosts'; hosts: string[] }
  | { kind: 'no-copy'; paths: string }
  | { kind: 'read-only' | 'network' | 'signing' | 'write' | 'tmp' | 'partial-clone' };

/** The line that a command's output gains for a refused host. */
export function refusalNote({ host, name, denied }: RefusedHost): string {
  if (denied) return `The user's rules deny ${host}. ${OBEY}`;
  return `Refused ${host}, ${name ? `the private address of ${name}, ` : ''}which is not in [sandbox] network.`;
}

/** The line that a command's output gains if it may have been stopped by one of these read-only paths. */
export function noCopyNote(command: string, output: string, paths: readonly string[]): string[] {
  if (!READ_ONLY.test(output)) return [];
  const named = paths.filter((path) => output.includes(basename(path)) || command.includes(basename(path)));
  return [
    `Read-only, because undo has no copy: ${listed(named.length > 0 ? named : paths, 5)}. A change there needs permission "unsandboxed", which asks the user, or the path in [sandbox] writable.`,
  ];
}

/** The lines that a failed command's output gains if it names a path that a rule has sealed. */
export function sealedNotes(output: string, { hidden, readOnly }: Sealed): string[] {
  if (!WRITE.test(output) && !/no such file|\bENOENT\b|only add regular files/i.test(output)) return [];
  const note = (paths: string[], verb: string): string[] => {
    const named = paths.filter((path) => output.includes(basename(path)));
    return named.length > 0 ? [`The user's rules keep commands from ${verb} ${listed(named, 5)}. ${OBEY}`] : [];
  };
  return [...note(hidden, 'reading'), ...note(readOnly, 'changing')];
}

function findDenial(output: string, confinement: Confinement): Denial | undefined {
  if (confinement === 'none') return undefined;
  const [write, network] = [WRITE.test(output), NETWORK.test(output)];
  const hosts = [...output.matchAll(REFUSED)].map(([, host = '']) => host);
  if (confinement === 'read-only') return write || network || hosts.length > 0 ? { kind: 'read-only' } : undefined;
  if (SIGNING.test(output)) return { kind: 'signing' };
  const what = RULED.exec(output)?.[1];
  if (what) return { kind: 'ruled', what };
  const paths = NO_COPY.exec(output)?.[1];
  if (paths) return { kind: 'no-copy', paths };
  if (PARTIAL_CLONE.test(output)) return { kind: 'partial-clone' };
  if (confinement === 'workspace' && hosts.length > 0) return { kind: 'hosts', hosts };
  if (confinement === 'workspace' && network) return { kind: 'network' };
  if (write) return { kind: 'write' };
  return process.platform === 'linux' && MISSING_IN_TMP.test(output) ? { kind: 'tmp' } : undefined;
}

/** What to tell the model when a failed command's output looks like the sandbox's doing. Empty otherwise. */
export function denialHint(output: string, confinement: Confinement): string {
  const denial = findDenial(output, confinement);
  const repeat = 'repeat it with permission "network".';
  switch (denial?.kind) {
    case 'read-only':
      return ' The sandbox is read-only here, with no network; only $TMPDIR is writable.';
    case 'hosts':
      return ` The sandbox refused ${listed(denial.hosts, 5)}. If the command needs that, ${repeat}`;
    case 'network':
      return ` The sandbox reaches only servers started in it, and the hosts that the user listed. If the command needs the network, ${repeat}`;
    case 'signing':
      return ` Git is set to sign, and the sandbox hides the user's keys. Repeat only that git command with permission "unsandboxed", and do not turn signing off.`;
    case 'partial-clone':
      return ' This is a partial clone: git downloads old versions of files when it needs them, and could not from the sandbox. `git log` without patches works. For more, repeat it with permission "unsandboxed".';
    case 'tmp':
      return " The sandbox has a /tmp of its own. read_file can read a file in the host's.";
    case 'no-copy':
      return ` ${denial.paths} is read-only, as undo could not restore it. If it must change, repeat the command with permission "unsandboxed".`;
    case 'write':
      return ' The sandbox hides credentials and lets a command write only the working folder and $TMPDIR, not git hooks, git config or .orca. If it needs more, repeat it with permission "unsandboxed".';
    default:
      return '';
  }
}

/** The same for a verifier, which cannot ask for a permission: its cure lies in the user's config. */
export function verifierDenial(code: number | null, output: string, confinement: Confinement): string | undefined {
  const denial = code === NOT_EXECUTABLE ? undefined : findDenial(output, confinement);
  const config = 'in .orca/config.toml';
  switch (denial?.kind) {
    case 'ruled':
      return `${denial.what}. Change that rule, or allow the verifier in a \`bash:unsandboxed\` rule.`;
    case 'read-only':
      return 'In plan mode the sandbox is read-only, with no network. Another mode lets the verifier write.';
    case 'hosts':
      return `The sandbox refused ${listed(denial.hosts, 5)}. To allow that, add it to [sandbox] network ${config}.`;
    case 'network':
      return `The sandbox may have stopped a connection. List the host, or a local service such as "127.0.0.1:5432", in [sandbox] network ${config}. A program that ignores proxies needs a \`bash:network\` rule that allows the verifier.`;
    case 'signing':
      return 'Git is set to sign, and the sandbox hides your keys. Have the tests set `commit.gpgsign` to false in the repositories that they make.';
    case 'partial-clone':
      return 'This is a partial clone, and git could not download old files from the sandbox. Run the verifier once in your checkout, which fetches them.';
    case 'tmp':
      return "The sandbox has a /tmp of its own, without the host's files. Keep what the verifier needs in the project.";
    case 'no-copy':
      return `${denial.paths} is read-only, as undo could not restore it. To let the verifier write there, add it to [sandbox] writable ${config}.`;
    case 'write':
      return `The sandbox may have stopped a write outside the project. Add the folder to [sandbox] writable ${config}, or allow the verifier in a \`bash:unsandboxed\` rule.`;
    default:
      return undefined;
  }
}
