// A worker's mirror of each project, with one checkout for each state of its lockfiles and guidance. Sessions get their
// installed dependencies from that checkout as they would from the user's, so it is set up once and never changed.
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sha256 } from '@orca/base/files';
import { runSetup, Site, withoutKeys } from '@orca/runtime/worker';
import { removeFolder } from '@orca/workspace/repository';
import { type GitRemote, runGit } from '../store/remote.ts';
import type { Project } from '../store/state.ts';
import type { WorkerHome } from './home.ts';

const LOCKFILE =
  /[\t/]([^/]*[.-]lock(\.json|\.yaml|b|file)?|npm-shrinkwrap\.json|go\.sum|requirements[^/]*\.txt|pom\.xml|[^/]*\.gradle(\.kts)?)$/;
/** Sessions read these from the checkout, so an older commit's would bring back what was since changed or deleted. */
const GUIDANCE = /[\t/](\.(claude|agents)(\/|$)|(AGENTS|CLAUDE(\.local)?)\.md$|\.worktreeinclude$)/i;

/** Fetches a session's work, and returns the checkout that stands in for the user's. */
export async function prepareProject(
  worker: WorkerHome,
  remote: GitRemote,
  { project, work }: { project: Project; work: string },
  signal: AbortSignal,
): Promise<string> {
  const folder = join(worker.folder, 'projects', project.id.slice(0, 16));
  const mirror = join(folder, 'mirror');
  const git = (...args: string[]): Promise<string> => runGit(args, { cwd: mirror, env: worker.env });

  await worker.folderQueue.run(mirror, async () => {
    await mkdir(mirror, { recursive: true, mode: 0o700 });
    if (!existsSync(join(mirror, '.git', 'objects'))) await git('init', '--quiet');
    await remote.fetchInto(mirror, work);
    // The next fetch leaves out all that a ref reaches.
    await git('update-ref', 'refs/orca/fetched', work);
  });
  const files = (await git('ls-tree', '-r', '-z', project.base)).split('\0');
  const inputs = files.filter((line) => LOCKFILE.test(line) || GUIDANCE.test(line));
  const command = project.setup ?? worker.settings.worktree.setup;
  const checkout = join(folder, sha256(JSON.stringify([inputs, command, command && project.subfolder]), 16));

  await worker.folderQueue.run(checkout, async () => {
    const cwd = join(checkout, project.subfolder);
    if (!existsSync(`${checkout}.ready`)) {
      await removeFolder(checkout);
      await git('worktree', 'add', '--quiet', '--force', '--detach', checkout, project.base);
      await mkdir(cwd, { recursive: true });
      if (command) await setUp(worker, command, cwd, `${checkout}.site`, signal);
      await writeFile(`${checkout}.ready`, '');
    }
    await mkdir(cwd, { recursive: true });
  });
  return checkout;
}

async function setUp(
  worker: WorkerHome,
  command: string,
  cwd: string,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const { home, settings } = worker;
  const sandbox = { ...settings.sandbox, hidden: [...settings.sandbox.hidden, ...worker.hidden] };
  const env = withoutKeys(worker.env, settings);
  const site = new Site({ home, folder, cwd, env, settings: { ...settings, sandbox } });
  const shell = site.createShell({ network: { allowed: () => sandbox.network, onRefused: () => {} } });
  // A command that came with a session gets no more reach than that session could.
  const trusted = settings.mode === 'full-auto' || command === settings.worktree.setup;
  try {
    await runSetup(command, shell, trusted ? 'none' : 'workspace', signal);
  } finally {
    await shell.close().finally(() => site.close());
  }
}
