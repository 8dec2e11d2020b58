// Proxy variables: the user's, and those that a command is given.
import { type Environment, proxyUrl } from '@orca/base';
import { type Destination, isLoopback, withoutBrackets } from './hosts.ts';

const LOCAL = 'localhost,.localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0';
const STANDARD = ['http_proxy', 'https_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
/** These tools prefer their own config files to the standard variables, and their own variables to both. */
const OWN = ['npm_config_proxy', 'npm_config_https_proxy', 'YARN_HTTP_PROXY', 'YARN_HTTPS_PROXY', 'CARGO_HTTP_PROXY'];

/** For when no host is listed. uv asks its index again about what it has cached, and would fail for no answer. */
export const OFFLINE: Environment = { UV_OFFLINE: '1' };

const bypassOf = (env: Environment): string => env.no_proxy || env.NO_PROXY || '';

/** Keeps a test that fetches from its own server away from the user's proxy. */
export function bypassLoopback(env: Environment): Environment {
  if (!STANDARD.some((name) => env[name]) || bypassOf(env) === '*') return {};
  const bypass = [...new Set(`${bypassOf(env)},${LOCAL}`.split(','))].filter(Boolean).join(',');
  return { no_proxy: bypass, NO_PROXY: bypass };
}

/** What sends a command's downloads to the proxy on this loopback port. */
export function proxyVariables(port: number, env: Environment): Environment {
  // Java ignores the variables. JAVA_TOOL_OPTIONS would reach every JVM, but makes each print a line.
  const java = [
    ...['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`),
    '-Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true',
  ].join(' ');
  return {
    ...Object.fromEntries([...STANDARD, ...OWN].map((name) => [name, `http://127.0.0.1:${port}`])),
    ...Object.fromEntries(['no_proxy', 'NO_PROXY', 'npm_config_noproxy'].map((name) => [name, LOCAL])),
    ...Object.fromEntries(['MAVEN_OPTS', 'GRADLE_OPTS'].map((name) => [name, `${env[name] ?? ''} ${java}`.trim()])),
  };
}

function isBypassed(env: Environment, { host, port }: Destination): boolean {
  return bypassOf(env)
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, '').replace(new RegExp(`:${port}$`), ''))
    .some((name) => name === '*' || withoutBrackets(name) === withoutBrackets(host) || host.endsWith(`.${name}`));
}

/** The user's own proxy for a destination, if they have one. */
export function upstreamFor(env: Environment, scheme: 'http' | 'https', destination: Destination): URL | undefined {
  const value = [`${scheme}_proxy`, 'all_proxy'].flatMap((name) => [env[name], env[name.toUpperCase()]]).find(Boolean);
  if (!value || isLoopback(destination.host) || isBypassed(env, destination)) return undefined;
  const url = URL.parse(proxyUrl(value));
  // The value may hold a password, so it is not quoted.
  if (!url || !/^(https?|socks5):$/.test(url.protocol))
    throw new Error("the user's own proxy is not an http://, https:// or socks5:// one");
  return url;
}
