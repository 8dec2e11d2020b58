// A user who has worked on a project: a home folder with warm caches, and a checkout with its environment.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Files, type Project, RATE_NAMES } from './project.ts';
import { serveRegistry } from './registry.ts';

/** How this machine reaches its registries. Only the user's own install gets these. */
const REACHING_OUT = /CERT|CA_BUNDLE|^(https?|no)_proxy$|^PIP_INDEX_URL$|^npm_config_registry$|^GOPROXY$/i;

function writeAll(folder: string, files: Files): void {
  for (const [path, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), text);
  }
}

async function bash(command: string, cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  const { stdout } = await promisify(execFile)('bash', ['-ec', command], { cwd, env }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

/** The mode and content of everything in `folder`, by path. */
export function fingerprint(folder: string, skip: (path: string) => boolean, found = new Map<string, string>()) {
  for (const name of fs.readdirSync(folder)) {
    const path = join(folder, name);
    if (skip(path)) continue;
    const stat = fs.lstatSync(path);
    const content = stat.isFile() ? fs.readFileSync(path) : stat.isSymbolicLink() ? fs.readlinkSync(path) : '';
    found.set(path, `${stat.mode} ${createHash('sha1').update(content).digest('hex')}`);
    if (stat.isDirectory()) fingerprint(path, skip, found);
  }
  return found;
}

export async function createUser(project: Project) {
  // Not under /tmp, of which the sandbox has its own.
  const root = fs.realpathSync(fs.mkdtempSync('/var/tmp/orca-toolchain-'));
  const [home, packages, rates] = [join(root, 'home'), join(root, 'registry'), join(root, 'rates')];
  const cwd = join(home, 'shop');
  fs.mkdirSync(packages);
  const registry = await serveRegistry(packages);
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: home,
    LANG: 'C.UTF-8',
    // Java takes its home from the password file. The other flags make short runs cheaper.
    JAVA_TOOL_OPTIONS: `-Duser.home=${home} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC`,
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(process.env.HOME ?? '', '.rustup'),
  };
  const online = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => REACHING_OUT.test(name))),
    ...env,
  };

  return {
    home,
    cwd,
    env,
    registry,
    run: (command: string) => bash(command, cwd, env),
    /** Runs the verifier as a colleague would, in a new clone. */
    async verifyClone() {
      const clone = join(fs.mkdtempSync(join(root, 'clone-')), 'shop');
      await bash(`git clone -q . ${clone}`, cwd, env);
      const settle = `trap '${project.settle ?? ''}' EXIT`;
      return bash(`${settle}\n${project.installClone}\n${project.verifier}\ngit diff --exit-code`, clone, online);
    },
    /** Leaves the tags `passing` and `failing`, with the caches and build output of the first. */
    async install() {
      for (const [index, name] of RATE_NAMES.entries()) {
        const [major, folder] = [index + 1, join(rates, name)];
        writeAll(folder, project.rates.files(major, name));
        const variables = { HOME: rates, REGISTRY: packages, CERTIFICATE: registry.certificate, MAJOR: `${major}` };
        await bash(project.rates.publish, folder, { ...online, ...variables });
      }
      writeAll(home, { '.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n' });
      writeAll(cwd, { ...project.files(registry.url), [project.source]: project.adding(20) });
      const settle = `trap '${project.settle ?? ''}' EXIT`;
      await bash(`${settle}\ngit init -qb main\n${project.install(registry.url)}\n${project.verifier}`, cwd, online);
      await bash('git add . && git commit -qm Start && git tag passing', cwd, env);
      writeAll(cwd, { [project.source]: project.adding(1) });
      await bash('git commit -qam Break && git tag failing', cwd, env);
    },
    async remove() {
      registry.close();
      // Go makes its module cache read-only.
      await bash('chmod -R u+rwX .', root, env);
      fs.rmSync(root, { recursive: true, maxRetries: 5 });
    },
  };
}

export type User = Awaited<ReturnType<typeof createUser>>;
