// Whether a destination may be reached, and by which way.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import type { Environment } from '@orca/base';
import { upstreamFor } from './environment.ts';
import { type Destination, entryFor, isListed, isLoopback, parseDestination, withoutBrackets } from './hosts.ts';

export interface RefusedHost {
  /** The entry that would allow it. */
  host: string;
  /** For a private address: the listed name that led to it. */
  name?: string;
  /** A rule forbids it, so no entry would allow it. */
  denied?: boolean;
}

export interface NetworkPolicy {
  /** Read at each connection, so that an approval takes effect at once. */
  allowed(): readonly string[];
  /** Whether a host is forbidden, even if it is listed. */
  denies?: (host: string) => boolean;
  onRefused(refused: RefusedHost): void;
  /** Default: the system's resolver. */
  resolve?(name: string): Promise<LookupAddress[]>;
}

type Route = { refused: RefusedHost } | { upstream: URL } | { addresses: LookupAddress[] };

const NOT_PUBLIC = new BlockList();
for (const range of [
  ['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24'],
  ['192.168.0.0/16', '224.0.0.0/3', '::/96', '64:ff9b:1::/48', 'fc00::/7', 'fe80::/9', 'ff00::/8'],
].flat()) {
  const [address = '', bits] = range.split('/');
  NOT_PUBLIC.addSubnet(address, Number(bits), isIP(address) === 6 ? 'ipv6' : 'ipv4');
}

/** Connects to nothing. An unlisted name is not even looked up, since a lookup can carry data out. */
export async function findRoute(
  policy: NetworkPolicy,
  env: Environment,
  scheme: 'http' | 'https',
  destination: Destination,
): Promise<Route> {
  const { host, port } = destination;
  if (policy.denies?.(host)) return { refused: { host, denied: true } };
  const entries = policy.allowed();
  if (!isListed(entries, destination)) return { refused: { host: entryFor(destination) } };
  const upstream = upstreamFor(env, scheme, destination);
  if (upstream) return { upstream };

  const name = withoutBrackets(host);
  if (isIP(name)) return { addresses: [{ address: name, family: isIP(name) }] };
  const found = await (policy.resolve?.(name) ?? lookup(name, { all: true }));
  const at = ({ address, family }: LookupAddress): Destination =>
    parseDestination(`${family === 6 ? `[${address}]` : address}:${port}`) ?? { host: address, port };
  const addresses = found.filter(
    (result) =>
      !NOT_PUBLIC.check(result.address, result.family === 6 ? 'ipv6' : 'ipv4') ||
      isListed(entries, at(result)) ||
      (isLoopback(host) && isLoopback(at(result).host)),
  );
  if (addresses.length > 0) return { addresses };
  if (!found[0]) throw new Error('it has no address');
  return { refused: { host: entryFor(at(found[0])), name: host } };
}

/** Tries only the addresses that were checked. A second lookup could give others. */
export function connectTo({ host, port }: Destination, addresses: LookupAddress[]): Socket {
  return connect({
    host: withoutBrackets(host),
    port,
    allowHalfOpen: true,
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_name, _options, done) => process.nextTick(done, null, addresses),
  });
}
