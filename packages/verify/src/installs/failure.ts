// Whether an install failed because of the tree, or because of the machine and what it can reach.

/** A package manager says these only when it has read what it needed, so they outrank any other trouble. */
const OF_THE_TREE =
  /\bEUSAGE\b|\bEJSONPARSE\b|\bERESOLVE\b|\bETARGET\b|ERR_PNPM_(?:OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|NO_MATCHING_VERSION)|YN0028|lockfile needs to be updated|lockfile at `uv\.lock` needs to be updated|pyproject\.toml changed significantly/;

const OUTSIDE: [RegExp, string][] = [
  [/\bENOSPC\b|No space left on device|Disk quota exceeded|\bEDQUOT\b/i, 'the disk is full'],
  [/\bENOMEM\b|Cannot allocate memory|heap out of memory/, 'the machine ran out of memory'],
  [/ensurepip is not\s+available|No module named venv/, "Python's venv module is not installed"],
  [/No interpreter found for Python|Failed to download .*cpython/, 'the Python that it needs is not installed'],
  [
    /\bE40[13]\b|ERR_PNPM_FETCH_40[13]|\b401 (?:Client Error|Unauthorized)|\(401\)|YN0041|Authorization error|status code: 401/,
    'the registry refused the credentials',
  ],
  [
    /certificate verify failed|UNABLE_TO_(?:GET_ISSUER|VERIFY)|SELF_SIGNED_CERT|self.signed certificate|invalid peer certificate|PKIX path|x509:/i,
    "the registry's certificate is not trusted",
  ],
  [
    /\bE(?:CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|HOSTUNREACH|NOTCACHED|SOCKETTIMEDOUT|429|5\d\d)\b|ERR_PNPM_(?:FETCH_(?:429|5\d\d)|NO_OFFLINE)|socket hang up|Orca's proxy could not connect|Connection (?:refused|reset|aborted|timed out)|connection broken by|Max retries exceeded|All attempts to connect|error sending request|Network (?:connectivity is disabled|is unreachable)|network was disabled|trouble with your network|Could not resolve host|Temporary failure in name|failed to respond|spurious network error|Bad Gateway|Service Unavailable|Gateway Time-?out|Too Many Requests|too many 5\d\d error|dial tcp|proxyconnect|: EOF$/im,
    'the registry cannot be reached',
  ],
];

/** The cause in a few words, if it lies outside the tree. `refused` are the hosts that the sandbox kept it from. */
export function causeOutsideTree(output: string, refused: readonly string[]): string | undefined {
  if (OF_THE_TREE.test(output) && !/ECONN|ENOTFOUND/.test(output)) return undefined;
  if (refused.length > 0) return `it needs ${refused.join(' and ')}, which [sandbox] network does not list`;
  return OUTSIDE.find(([pattern]) => pattern.test(output))?.[1];
}
