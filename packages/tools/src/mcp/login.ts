// OAuth's authorization code flow, with the browser sent back to a loopback port.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { auth, computeScopeUnion, type FetchLike, isSpecType } from '@modelcontextprotocol/client';
import { Refusal } from '../refusal.ts';
import { Connection, describe } from './connection.ts';
import { CredentialFile, type Credentials } from './credentials.ts';
import { agentFor, fetchThrough } from './http.ts';
import { providerFor, timed } from './oauth.ts';
import { hasOwnToken, hideSecrets, type Target } from './target.ts';
import { Overdue, within } from './wait.ts';

const WAIT_MINUTES = 10;
const CALLBACK = '/callback';

/** Resolves to how many tools the server then lists. An earlier login stays until the new one has its tokens. */
export async function logIn(target: Target, folder: string, visit: (url: string) => void): Promise<number> {
  if (hasOwnToken(target))
    throw new Refusal('it has an Authorization header, which is used instead. Remove that first.');
  const file = new CredentialFile(folder, target.url ?? '');
  // A refusal says where to log in, and for what. It is kept in the file.
  const refusal = await countTools(target).catch((error: unknown) => error);
  const { challenge, tokens } = await file.read();
  // Whatever is wrong with an earlier login must not prevent a new one.
  if (refusal instanceof Error && !challenge && !tokens) throw refusal;
  const [agent, listener] = [agentFor(target), createServer()];
  try {
    await once(listener.listen(target.oauth?.callback_port ?? 0, '127.0.0.1'), 'listening');
    const fresh = await authorize(target, challenge, listener, timed(fetchThrough(agent)), visit);
    await file.update((credentials) => void Object.assign(credentials, fresh));
  } catch (error) {
    if (error instanceof Overdue) throw new Refusal(`the browser did not come back within ${WAIT_MINUTES} minutes.`);
    const reason = hideSecrets(describe(error), target).slice(0, 1000);
    const hint = /registration/i.test(reason) ? ' Register a client there, and set oauth.client_id.' : '';
    throw new Refusal(`${reason.replace(/\.$/, '')}.${hint}`);
  } finally {
    listener.close().closeAllConnections();
    await agent.destroy();
  }
  return countTools(target);
}

async function countTools(target: Target): Promise<number> {
  const connection = new Connection(target, '.');
  try {
    return (await connection.list()).length;
  } finally {
    await connection.close();
  }
}

async function authorize(
  target: Target,
  challenge: Credentials['challenge'],
  listener: Server,
  fetchFn: FetchLike,
  visit: (url: string) => void,
): Promise<Credentials> {
  // A client is registered with its port, which differs each time, so nothing of an earlier login is reused.
  const credentials: Credentials = { pinned: target.oauth?.scopes };
  const { metadata_url: metadataUrl } = target.oauth ?? {};
  if (metadataUrl) credentials.discovery = await discoveryAt(metadataUrl, fetchFn);
  const state = randomUUID();
  const answered = callback(listener, state);
  const redirectUrl = `http://${target.oauth?.callback_host ?? '127.0.0.1'}:${(listener.address() as AddressInfo).port}${CALLBACK}`;
  const provider = providerFor(target, credentials, redirectUrl, (url) => {
    // The server chose this address, and the system would hand any other kind to some program.
    if (!/^https?:$/.test(url.protocol)) throw new Error('its login page is not an http:// or https:// URL');
    visit(url.href);
  });
  provider.state = () => state;
  const options = {
    serverUrl: target.url ?? '',
    resourceMetadataUrl: challenge?.metadataUrl ? new URL(challenge.metadataUrl) : undefined,
    scope: credentials.pinned ?? computeScopeUnion(target.oauth?.scope, challenge?.scope),
    fetchFn,
  };
  await auth(provider, options);
  const answer = await within(WAIT_MINUTES * 60_000, answered);
  const authorizationCode = answer.get('code');
  if (!authorizationCode) throw new Error(`the login was refused: ${answer.get('error') ?? 'no code came back'}`);
  await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined });
  return credentials;
}

async function discoveryAt(url: string, fetchFn: FetchLike): Promise<Credentials['discovery']> {
  const response = await fetchFn(url);
  const json: unknown = await response.json().catch(() => undefined);
  if (!isSpecType.OAuthMetadata(json))
    throw new Error(`${url} gave no authorization server's metadata (HTTP ${response.status})`);
  return { authorizationServerUrl: json.issuer, authorizationServerMetadata: json };
}

/** Any page can send the browser to this port, so only a request that knows `state` counts. */
function callback(listener: Server, state: string): Promise<URLSearchParams> {
  return new Promise((resolve) => {
    listener.on('request', (request, response) => {
      const url = URL.parse(request.url ?? '', 'http://127.0.0.1');
      const ours = url?.pathname === CALLBACK && url.searchParams.get('state') === state;
      response.writeHead(ours ? 200 : 404, { 'content-type': 'text/plain; charset=utf-8' });
      response.end(ours ? 'You can close this page, and go back to Orca.\n' : 'Not found.\n');
      if (ours) response.once('close', () => resolve(url.searchParams));
    });
  });
}
