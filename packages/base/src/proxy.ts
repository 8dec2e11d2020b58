// The user's proxy variables, as Orca's own connections read them.

/** A proxy would take these for itself, and would see the traffic for nothing. An IPv6 address has its brackets. */
export function isThisMachine(hostname: string): boolean {
  return /^(?:(?:.*\.)?localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\])$/i.test(hostname);
}

/** A variable's value as a URL. Orca always has a SOCKS proxy look names up, which is all that `socks5h` adds. */
export function proxyUrl(value: string): string {
  const proxy = value.trim();
  return proxy.includes('://') ? proxy.replace(/^socks(5h?)?:/i, 'socks5:') : `http://${proxy}`;
}

/** The login in a SOCKS proxy's URL. undici would send `p%40ss` as it is written. */
export function socksLogin(proxy: string): { username?: string; password?: string } {
  const url = URL.parse(proxy);
  return url?.protocol === 'socks5:'
    ? { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) }
    : {};
}

/** The proxy that the variables name for this address, before NO_PROXY has its say. */
export function proxyFor(
  { hostname, protocol }: { hostname: string; protocol: string },
  env: Record<string, string | undefined>,
): string | undefined {
  const forHttps = protocol === 'https:' ? [env.https_proxy, env.HTTPS_PROXY] : [];
  const proxy = [...forHttps, env.http_proxy, env.HTTP_PROXY, env.all_proxy, env.ALL_PROXY].find((each) =>
    each?.trim(),
  );
  return proxy && !isThisMachine(hostname) ? proxyUrl(proxy) : undefined;
}
