// A session uses and renews a stored login. Only `orca mcp login` ever sends the user to a browser.
import {
  type AuthProvider,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import { Refusal } from '../refusal.ts';
import { CredentialFile, type Credentials } from './credentials.ts';
import { LoginNeeded, type Target } from './target.ts';

const REQUEST_MS = 30_000;

/** The client package's view of `credentials`, which it changes in place. */
export function providerFor(
  { oauth = {} }: Target,
  credentials: Credentials,
  redirectUrl: string,
  redirectToAuthorization: (url: URL) => void,
): OAuthClientProvider {
  const { client_id, client_secret } = oauth;
  let verifier = '';
  return {
    redirectUrl,
    redirectToAuthorization,
    sdkLogger: { warn() {} },
    clientMetadata: {
      client_name: 'Orca',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
    },
    // A configured secret stays where the user put it.
    clientInformation: () => (client_id ? { ...credentials.client, client_id, client_secret } : credentials.client),
    saveClientInformation(client) {
      credentials.client = client_id ? { client_id, issuer: client.issuer } : client;
    },
    tokens: () => credentials.tokens,
    saveTokens: (tokens) => void (credentials.tokens = { ...tokens, scope: tokens.scope ?? credentials.tokens?.scope }),
    discoveryState: () => credentials.discovery,
    saveDiscoveryState: (discovery) => void (credentials.discovery = discovery),
    codeVerifier: () => verifier,
    saveCodeVerifier: (fresh) => void (verifier = fresh),
    invalidateCredentials(what) {
      if (what === 'tokens' || what === 'all') credentials.tokens = undefined;
    },
  };
}

/** For requests to an authorization server. They carry none of the MCP server's headers. */
export function timed(fetch: FetchLike): FetchLike {
  return (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });
}

export class StoredLogin implements AuthProvider {
  readonly #target: Target;
  readonly #file: CredentialFile;
  readonly #fetch: FetchLike;
  #sent?: string;

  constructor(target: Target, folder: string, fetch: FetchLike) {
    this.#target = target;
    this.#file = new CredentialFile(folder, target.url ?? '');
    this.#fetch = timed(fetch);
  }

  /** A login from before the scopes were pinned, or from another project, may carry more than this one allows. */
  #usable({ tokens, pinned }: Credentials): Credentials['tokens'] {
    const { scopes } = this.#target.oauth ?? {};
    if (scopes === undefined || scopes === pinned) return tokens;
    const allowed = [...scopes.split(/\s+/), 'offline_access'];
    return tokens?.scope?.split(' ').every((scope) => allowed.includes(scope)) ? tokens : undefined;
  }

  /** Read for each request, so that a running session follows a login or a logout. */
  async token(): Promise<string | undefined> {
    const tokens = this.#usable(await this.#file.read());
    const { secrets } = this.#target;
    for (const secret of [tokens?.access_token, tokens?.refresh_token]) {
      if (secret && !secrets.includes(secret)) secrets.unshift(secret);
    }
    return (this.#sent = tokens?.access_token);
  }

  async onUnauthorized({ response }: { response: Response }): Promise<void> {
    const refused = this.#sent;
    await this.#file.update(async (credentials) => {
      const tokens = this.#usable(credentials);
      // Another session has renewed it meanwhile.
      if (tokens && tokens.access_token !== refused) return;
      if (tokens?.refresh_token) {
        const provider = providerFor(this.#target, credentials, 'http://127.0.0.1/callback', () => {});
        if ((await auth(provider, { serverUrl: this.#target.url ?? '', fetchFn: this.#fetch })) === 'AUTHORIZED')
          return;
      }
      const { scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
      credentials.challenge = { scope, metadataUrl: resourceMetadataUrl?.href };
      throw new LoginNeeded(
        this.#target,
        tokens ? 'its login has expired, and could not be renewed' : 'it wants a login (HTTP 401)',
      );
    });
  }

  /** Has the next login ask for `scope` as well. */
  async needs(scope?: string): Promise<never> {
    const { scopes } = this.#target.oauth ?? {};
    if (scopes !== undefined)
      throw new Refusal(
        `this needs a permission${scope ? ` (${scope})` : ''}, and oauth.scopes allows only ${scopes}.`,
      );
    await this.#file.update((credentials) => {
      const { challenge, tokens } = credentials;
      credentials.challenge = { ...challenge, scope: computeScopeUnion(challenge?.scope, tokens?.scope, scope) };
    });
    throw new LoginNeeded(this.#target, `its login lacks a permission${scope ? ` (${scope})` : ''}`);
  }
}
