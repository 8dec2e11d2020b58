import { dirname, join } from 'node:path';
import type { Boundary, Confinement, Environment } from './boundary.ts';

// The terminal rules cover only those that a command opens itself. Java's one sysctl "write" reads the CPU's type.
// The two fcntls change a file that is open only for reading, and the default does not deny them. Without configd, uv
// and other Rust programs panic as they look for a proxy, even offline.
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny system-fcntl (fcntl-command 80 110))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"))
(allow mach-lookup (global-name "com.apple.system.logger" "com.apple.logd" "com.apple.system.notification_center"))
(allow mach-lookup (global-name "com.apple.bsd.dirhelper" "com.apple.FSEvents" "com.apple.SystemConfiguration.configd"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-get-properties)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.PowerManagement.control" "com.apple.cfprefsd.daemon" "com.apple.cfprefsd.agent") (local-name "com.apple.cfprefsd.agent"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

// A bare `mktemp` ignores TMPDIR. xcrun's cache beside it stays read-only: it names the programs that the user runs.
const MKTEMP = '(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\\.[^/]+"))';

// Go and others have the system check certificates. These services fetch addresses that a certificate names, which is
// a way out, so only a command that may reach some host gets them. The keychain's services stay closed.
const CERTIFICATES =
  '(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.TrustEvaluationAgent" "com.apple.ocspd"))';

const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.networkd" "com.apple.SystemConfiguration.DNSConfiguration"))`;

function ancestors(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...ancestors(dirname(path))];
}

/** Java reaches loopback by an IPv4-mapped address, which no rule can name, and ignores TMPDIR. */
export function seatbeltEnvironment(env: Environment, { temp }: Boundary): Environment {
  const own = `-Djava.net.preferIPv4Stack=true -Djava.io.tmpdir=${/[\s']/.test(temp) ? `"${temp}"` : temp}`;
  const JAVA_TOOL_OPTIONS = `${own} ${env.JAVA_TOOL_OPTIONS ?? ''}`.trim();
  return { ...env, TMPDIR: temp, JAVA_TOOL_OPTIONS };
}

/** Every kind of rule that a real command gets, for a folder that need not exist. One bad rule fails a whole profile. */
export function trialArguments(): string[] {
  const workspace = '/private/var/empty/trial';
  const [temp, writable, hidden] = [join(workspace, 'tmp'), [workspace], [join(workspace, 'hidden')]];
  const boundary = {
    workspace,
    scratch: temp,
    temp,
    writable,
    hidden,
    protected: hidden,
    readable: [],
    gitWritable: [],
  };
  return seatbeltArguments(boundary, 'network');
}

/** sandbox-exec's arguments. Paths travel as parameters, so that none can be read as a rule. */
export function seatbeltArguments(
  boundary: Boundary,
  confinement: Confinement,
  caches: string[] = [],
  hasProxy = false,
): string[] {
  const { workspace, scratch, temp, hidden, readable } = boundary;
  const paths: string[] = [];
  const param = (path: string): string =>
    `(param "P${paths.includes(path) ? paths.indexOf(path) : paths.push(path) - 1}")`;
  const each = (list: string[], rule: string): { path: string; rule: string }[] => list.map((path) => ({ path, rule }));
  const granted = [...boundary.writable, ...boundary.gitWritable, ...caches];
  // The last rule that matches wins, so deeper paths come later, and for one path denials do.
  const files = [
    ...each([...readable, ...granted], 'allow file-read*'),
    ...each(confinement === 'read-only' ? [scratch, ...caches] : granted, 'allow file-write*'),
    ...each(boundary.protected, 'deny file-write*'),
    ...each(hidden, 'deny file-read* file-write*'),
  ].sort((a, b) => a.path.length - b.path.length);
  const gitEntry = join(workspace, '.git');
  const fixed = new Set([gitEntry, temp, ...granted, ...[...boundary.protected, ...hidden].flatMap(ancestors)]);
  const profile = [
    BASE,
    ...(confinement === 'read-only' ? [] : [MKTEMP]),
    ...(confinement === 'network' ? [NETWORK] : []),
    ...(confinement === 'network' || hasProxy ? [CERTIFICATES] : []),
    ...files.map(({ path, rule }) => `(${rule} (subpath ${param(path)}))`),
    // Git looks at each folder on the way to a path, and some of those are hidden.
    ...[...new Set([...readable, ...granted].flatMap(ancestors))].map(
      (path) => `(allow file-read-metadata (literal ${param(path)}))`,
    ),
    ...[...fixed].map((path) => `(deny file-write-unlink (literal ${param(path)}))`),
    `(deny file-write* (literal ${param(gitEntry)}))`,
    '(allow system-socket (socket-domain AF_UNIX))',
    `(allow network-bind network-inbound network-outbound (subpath ${param(temp)}))`,
  ].join('\n');
  return [...paths.flatMap((path, i) => ['-D', `P${i}=${path}`]), '-p', profile];
}
