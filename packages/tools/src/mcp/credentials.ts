// What `orca mcp login` keeps for one server's URL, in a file that only the user can read.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { readJson, sha256, writePrivate } from '@orca/base/files';
import { takeLock } from '@orca/base/lock';
import * as z from 'zod';
import { Refusal } from '../refusal.ts';

const LOCK_WAIT_MS = 60_000;

export interface Credentials {
  tokens?: StoredOAuthTokens;
  client?: StoredOAuthClientInformation;
  /** Where the tokens came from, which is the only place that they are renewed at. */
  discovery?: OAuthDiscoveryState;
  /** The `oauth.scopes` that the tokens were asked for with. */
  pinned?: string;
  /** What the server last asked for, which the next login requests. */
  challenge?: { scope?: string; metadataUrl?: string };
}

const schema = z.object({
  tokens: z.looseObject({ access_token: z.string() }).optional(),
  client: z.looseObject({ client_id: z.string() }).optional(),
  discovery: z.looseObject({ authorizationServerUrl: z.string() }).optional(),
  pinned: z.string().optional(),
  challenge: z.object({ scope: z.string().optional(), metadataUrl: z.url().optional() }).optional(),
});

/** By URL and never by name, so that a project's server cannot get the token of the user's server of that name. */
export class CredentialFile {
  readonly path: string;

  constructor(folder: string, url: string) {
    this.path = join(folder, `${sha256(url, 32)}.json`);
  }

  /** A damaged file counts as no login, and the next login replaces it. */
  async read(): Promise<Credentials> {
    return ((await readJson(this.path, schema)) ?? {}) as Credentials;
  }

  /** One process at a time: a refresh token may work only once. What `change` did is saved even if it then fails. */
  async update(change: (credentials: Credentials) => Promise<void> | void): Promise<void> {
    const lock = await takeLock(`${this.path}.lock`, { waitMs: LOCK_WAIT_MS });
    if (!lock) throw new Refusal('another process is still renewing its login');
    try {
      const credentials = await this.read();
      try {
        await change(credentials);
      } finally {
        await writePrivate(this.path, JSON.stringify(credentials), { flush: true });
      }
    } finally {
      await lock.close();
    }
  }

  remove(): Promise<void> {
    return rm(this.path, { force: true });
  }
}
