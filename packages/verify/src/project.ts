// The project whose trees are judged, and the terms on which its commands run.
import { join } from 'node:path';
import type { Environment } from '@orca/base';
import { sha256 } from '@orca/base/files';
import type { Confinement, Masks, NetworkPolicy } from '@orca/tools';
import type { Repository } from '@orca/workspace/repository';
import type { Ignored } from '@orca/workspace/view';

/** The user's settings, as far as they bear on a verdict. */
export interface Terms {
  install?: string;
  /** An install may run where no sandbox works. */
  mayLackSandbox?: boolean;
  setup?: { command: string; confinement: Confinement };
  /** Gitignore patterns for the user's ignored files that every room gets. */
  copy: string[];
  /** Patterns for the JUnit XML that the verifier writes. */
  reports: string[];
  view: boolean;
  /** Absolute paths, beyond the sandbox's own. */
  writable: string[];
  hidden: string[];
  hiddenVariables?: string[];
  timeoutSeconds: number;
}

export interface Project {
  repository: Repository;
  /** Where commands run, from the top of the checkout. */
  subfolder: string;
  /** Holds its rooms, installs, build output and verdicts. */
  store: string;
  orcaHome: string;
  userHome: string;
  env: Environment;
  terms: Terms;
  network: NetworkPolicy;
  /** Hides secrets in output, and turns a journalled command's masks back. */
  masks?: Masks;
  /** The ignored files of the user's checkout. */
  usersFiles(): Promise<Ignored[]>;
}

export function hashOf(value: unknown): string {
  return sha256(JSON.stringify(value), 24);
}

export function storesIn(orcaHome: string): string {
  return join(orcaHome, 'runtime', 'verify');
}

/** `checkout` is the top of the user's. */
export function storeOf(orcaHome: string, checkout: string): string {
  return join(storesIn(orcaHome), hashOf(checkout).slice(0, 12));
}

/** What runs on the user's own commits have added to their tools' caches. Sessions and rooms start from it. */
export function sharedCachesOf(store: string): string {
  return join(store, 'caches');
}
