import { socksLogin } from '@orca/base';
import type { Dispatcher } from 'undici';
import { FailureError } from '../failures/failure.ts';
import type { Endpoint } from '../protocol.ts';

const dispatchers = new Map<string, Dispatcher>();

/** Every option is given, since the library would fill a gap from this process's environment, not the session's. */
export async function proxyDispatcher(proxy: string, env: Endpoint['env']): Promise<Dispatcher> {
  // Bundled, a CommonJS package that is loaded late has only a default export.
  const { EnvHttpProxyAgent } = (await import('undici')).default;
  const noProxy = env.no_proxy || env.NO_PROXY || '';
  const key = `${proxy} ${noProxy}`;
  try {
    const dispatcher =
      dispatchers.get(key) ??
      new EnvHttpProxyAgent({ httpProxy: proxy, httpsProxy: proxy, noProxy, proxyTunnel: false, ...socksLogin(proxy) });
    dispatchers.set(key, dispatcher);
    return dispatcher;
  } catch {
    // The value is left out because it may hold a password.
    const message =
      'HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a usable proxy URL. Write it as http://host:port or socks5://host:port.';
    throw new FailureError('connection', message, { retryable: false });
  }
}
