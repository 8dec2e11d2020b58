import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { basename, join, normalize } from 'node:path';
import { isInside } from '@orca/base';
import { Gateway } from './gateway.ts';
import type { NetworkPolicy } from '../network/route.ts';
import { Refusal, toRefusal } from '../refusal.ts';
import {
  type Boundary,
  type Confinement,
  classifyPath,
  type Environment,
  type Sealed,
  withReadOnly,
} from './boundary.ts';
import { ISOLATION, mountArguments } from './bubblewrap.ts';
import { namespaceCure } from './cure.ts';
import { realPathOf } from './look.ts';
import { planMounts, visibleCaches } from './mounts.ts';
import { joinNetwork, type Namespaces, openNamespaces } from './namespaces.ts';
import { systemProgram } from './programs.ts';
import { seatbeltArguments, seatbeltEnvironment, trialArguments } from './seatbelt.ts';
import { publishNetwork } from './servers.ts';
import { checkTripwire, setTripwire, type Tripwire } from './tripwire.ts';

const SANDBOX_EXEC = '/usr/bin/sandbox-exec';
const TRIAL_TIMEOUT_MS = 30_000;
const LEFTOVER_POLL_MS = 1000;

/** The user's packs are read-only, so git must neither repack them nor add to them. */
const LOOSE_OBJECTS = { 'gc.auto': '0', 'maintenance.auto': 'false', 'transfer.unpackLimit': '1000000' };

/** Where a command starts. */
export interface Location {
  cwd: string;
  /** Goes before the command, to enter a view. */
  enter: string[];
  /** Private to the session, so they are writable in every mode. */
  caches: string[];
  variables: Environment;
}

export interface Launch {
  /** Goes before the command's own arguments. */
  prefix: string[];
  env: Environment;
  /** The paths that its sandbox mounts. */
  mounted?: string[];
  /** Those that are read-only because undo has no copy of them. */
  irreplaceable?: string[];
  sealed?: Sealed;
}

export interface SandboxOptions {
  env: Environment;
  /** The hosts that a confined command may reach. Without it, there is no proxy. */
  network?: NetworkPolicy;
  /** Where to note the private network, for `findServers` in another process. No command may be able to write it. */
  networkFile?: string;
}

interface Confined extends Launch {
  /** The command that joins its network namespace. */
  network?: string[];
}

function linuxPrograms(path?: string): [bwrap: string, nsenter: string] {
  if (process.platform !== 'linux') throw new Refusal('The sandbox needs Linux or macOS. On Windows, use WSL 2.');
  return [systemProgram('bwrap', 'bubblewrap', path), systemProgram('nsenter', 'util-linux', path)];
}

function withGitConfig(env: Environment, settings: Record<string, string>): Environment {
  const first = Number(env.GIT_CONFIG_COUNT) || 0;
  const added = Object.entries(settings).flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${first + at}`, key],
    [`GIT_CONFIG_VALUE_${first + at}`, value],
  ]);
  return { ...env, ...Object.fromEntries(added), GIT_CONFIG_COUNT: String(first + added.length / 2) };
}

function trial(program: string, argv: string[], advice: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { cwd: '/', env: {}, timeout: TRIAL_TIMEOUT_MS };
    execFile(program, [...argv, '/bin/sh', '-c', ':'], options, (error, _, stderr) =>
      resolve(error ? `The sandbox cannot start (${stderr.trim() || error.code}). ${advice}` : undefined),
    );
  });
}

/** Starts an empty command the way a real one starts, and returns what went wrong. */
export async function trySandbox(path?: string): Promise<string | undefined> {
  try {
    if (process.platform === 'darwin') {
      return await trial(SANDBOX_EXEC, trialArguments(), 'Start Orca outside any other sandbox.');
    }
    const [bwrap, nsenter] = linuxPrograms(path);
    const namespaces = await openNamespaces(bwrap, path);
    const argv = [...namespaces.join(true), bwrap, ...ISOLATION, ...mountArguments([], '')];
    return await trial(nsenter, argv, namespaceCure()).finally(() => namespaces.close());
  } catch (error) {
    return toRefusal(error, 'the sandbox').message;
  }
}

/** What one session's confined commands share. */
export class Sandbox {
  readonly #boundary: Boundary;
  readonly #gateway?: Gateway;
  readonly #networkFile?: string;
  #published?: string;
  #opening?: Promise<Namespaces | undefined>;
  #namespaces?: Namespaces;
  /** The view that the namespaces were opened in. */
  #entered?: string[];
  /** Set while any confined process may be alive. */
  #wire?: Tripwire;
  #users = 0;
  #recheck?: NodeJS.Timeout;
  #notes: string[] = [];

  constructor(
    boundary: Boundary,
    { network, networkFile, env }: SandboxOptions,
    /** Tells a watchdog of the wire, in case this process is killed before it has checked. */
    private readonly onWire?: (wire: Tripwire | undefined) => void,
  ) {
    this.#networkFile = networkFile;
    this.#gateway = network && new Gateway(network, env);
    this.#boundary = boundary;
  }

  /** Undefined on macOS, and before the first command. */
  get namespaces(): Namespaces | undefined {
    return this.#namespaces?.isOpen() ? this.#namespaces : undefined;
  }

  /** How to start a confined command, as things stand now. */
  async plan(
    confinement: Confinement,
    base: Environment,
    location: Location,
    uncopied: readonly string[] = [],
    sealed: Sealed = { hidden: [], readOnly: [] },
  ): Promise<Launch> {
    const { temp, workspace, configured = [], hidden, hiddenVariables = [] } = this.#boundary;
    const givenUp = configured.filter((folder) => isInside(workspace, folder));
    const irreplaceable =
      confinement === 'read-only' ? [] : uncopied.filter((path) => !givenUp.some((folder) => isInside(folder, path)));
    const boundary = withReadOnly({ ...this.#boundary, hidden: [...hidden, ...sealed.hidden] }, [
      ...irreplaceable,
      ...sealed.readOnly,
    ]);
    mkdirSync(temp, { recursive: true, mode: 0o700 });
    const guardsPacks = this.#boundary.protected.some((path) => path.endsWith('/objects/pack'));
    const given = Object.fromEntries(Object.entries(base).filter(([name]) => !hiddenVariables.includes(name)));
    const env = guardsPacks ? withGitConfig(given, LOOSE_OBJECTS) : given;
    const caches = visibleCaches(boundary, location.caches);
    this.check();
    const launch: Confined =
      process.platform === 'darwin'
        ? {
            prefix: [SANDBOX_EXEC, ...seatbeltArguments(boundary, confinement, caches, this.#gateway?.leadsOut)],
            env: seatbeltEnvironment(env, this.#boundary),
          }
        : await this.#bubblewrap(boundary, confinement, env, { ...location, caches });
    const proxy = confinement === 'network' ? {} : await this.#gateway?.open(env, launch.network);
    await this.#publish();
    return { prefix: launch.prefix, mounted: launch.mounted, irreplaceable, sealed, env: { ...launch.env, ...proxy } };
  }

  /** Call it just before a command starts, and `release` when it has ended. */
  hold(): void {
    this.check();
    this.#users++;
    if (!this.#wire) this.#setWire();
  }

  /** Undoes changes to the protected paths that mounts cannot hold. */
  check(): void {
    if (this.#wire) this.#notes = [...new Set([...this.#notes, ...checkTripwire(this.#wire)])];
  }

  /** Takes the protected paths as they are now, after a command that was allowed to change them. */
  accept(): void {
    if (this.#wire) this.#setWire();
  }

  release(): void {
    this.#users--;
    this.#dropWire();
  }

  /** What `check` has undone, and what the proxy has refused, since the last call. */
  takeNotes(): string[] {
    const undone = this.#notes.splice(0).map((note) => `${note} Such a change needs permission "unsandboxed".`);
    return [...undone, ...(this.#gateway?.takeNotes() ?? [])];
  }

  async close(): Promise<void> {
    this.check();
    await this.#gateway?.close();
    await (await this.#opening)?.close();
    this.#dropWire();
  }

  /** The wire stays for as long as any process that a command has left behind. */
  #dropWire(): void {
    clearTimeout(this.#recheck);
    const empty = this.namespaces?.isEmpty() ?? true;
    this.check();
    if (this.#users > 0) return;
    if (empty) this.onWire?.((this.#wire = undefined));
    else this.#recheck = setTimeout(() => this.#dropWire(), LEFTOVER_POLL_MS).unref();
  }

  async #publish(): Promise<void> {
    const { pid } = this.namespaces ?? {};
    if (!pid || !this.#networkFile) return;
    const ownPorts = (await this.#gateway?.ports()) ?? [];
    const state = [pid, ...ownPorts].join();
    if (state !== this.#published) publishNetwork(this.#networkFile, pid, ownPorts);
    this.#published = state;
  }

  #setWire(): void {
    const { workspace, writable, gitWritable } = this.#boundary;
    const reachable = (path: string): boolean => [...writable, ...gitWritable].some((root) => isInside(root, path));
    // Orca adds worktrees while commands run, and a new one has no say over this checkout.
    const paths = this.#boundary.protected.filter((path) => reachable(path) && basename(path) !== 'worktrees');
    this.#wire = setTripwire([join(workspace, '.git'), ...paths]);
    this.onWire?.(this.#wire);
  }

  async #bubblewrap(
    boundary: Boundary,
    confinement: Confinement,
    env: Environment,
    { cwd, enter, caches }: Location,
  ): Promise<Confined> {
    const { temp } = this.#boundary;
    const [bwrap, nsenter] = linuxPrograms(env.PATH);
    const exposed = [bwrap, nsenter].find((program) => classifyPath(this.#boundary, program) === 'writable');
    if (exposed)
      throw new Refusal(`The sandbox cannot start: a command could replace ${exposed}. Use a narrower project folder.`);

    // /run is hidden, but name servers are listed there, and NixOS and version managers keep programs there.
    const resolver = confinement === 'network' ? (realPathOf('/etc/resolv.conf') ?? '') : '';
    const spared = [resolver, '/run/current-system', ...(env.PATH ?? '').split(':')].map(normalize);
    const mounts = planMounts(
      boundary,
      confinement,
      spared.filter((path) => path.startsWith('/run/')),
      caches,
    );
    const namespaces = await this.#openNamespaces(bwrap, env.PATH, enter);
    // The loader's variables may name project folders, so they apply only once inside.
    const loader = Object.keys(env).filter((name) => name.startsWith('LD_') && env[name] !== undefined);
    return {
      // The proxy's helper is not confined, so it must not come from the view, which commands can write.
      network: [nsenter, ...joinNetwork(namespaces.pid)],
      mounted: [cwd, temp, ...mounts.map(({ path }) => path)],
      prefix: [
        nsenter,
        ...namespaces.join(confinement !== 'network'),
        bwrap,
        ...ISOLATION,
        ...mountArguments(mounts, temp),
        '--chdir',
        cwd,
        ...loader.flatMap((name) => ['--setenv', name, env[name] ?? '']),
        '--',
      ],
      env: { ...env, ...Object.fromEntries(loader.map((name) => [name, undefined])), TMPDIR: '/tmp' },
    };
  }

  #openNamespaces(bwrap: string, path: string | undefined, enter: string[]): Promise<Namespaces> {
    const opening = Promise.resolve(this.#opening).then(async (previous) => {
      if (previous?.isOpen() && this.#entered?.join() === enter.join()) return previous;
      await previous?.close();
      this.#entered = enter;
      return (this.#namespaces = await openNamespaces(bwrap, path, enter));
    });
    this.#opening = opening.catch(() => undefined);
    return opening;
  }
}
