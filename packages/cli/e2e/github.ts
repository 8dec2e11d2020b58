// A GitHub for the real gh and git: its API answers on a Unix socket, and its repositories are bare folders.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { World } from './harness.ts';

const HOST = 'github.localhost';

interface PullRequest {
  repositoryId: string;
  headRefName: string;
  baseRefName: string;
  title: string;
  body: string;
}

/** `remotes` maps each remote's name to the owner of its repository. Every repository starts with the user's main. */
export async function github(w: World, remotes: Record<string, string> = { origin: 'team' }) {
  const pulls: PullRequest[] = [];
  const urlOf = (pull: PullRequest) => `http://${HOST}/${pull.repositoryId}/shop/pull/${pulls.indexOf(pull) + 1}`;
  const folderOf = (owner: string) => join(w.root, 'hub', owner, 'shop.git');

  const repository = (owner: string) => ({
    id: owner,
    name: 'shop',
    owner: { login: owner },
    nameWithOwner: `${owner}/shop`,
    url: `http://${HOST}/${owner}/shop`,
    defaultBranchRef: { name: 'main' },
    viewerPermission: 'WRITE',
  });
  const found = (pull: PullRequest) => {
    const [headRefName, owner] = pull.headRefName.split(':').reverse();
    const fork = { isCrossRepository: Boolean(owner), headRepositoryOwner: { login: owner ?? pull.repositoryId } };
    return { ...pull, ...fork, headRefName, url: urlOf(pull), state: 'OPEN' };
  };
  function answer({ query, variables }: { query: string; variables: { owner: string; input: PullRequest } }) {
    if (query.includes('createPullRequest')) {
      pulls.push(variables.input);
      return { createPullRequest: { pullRequest: { id: 'id', url: urlOf(variables.input) } } };
    }
    if (query.includes('pullRequests(')) return { repository: { pullRequests: { nodes: pulls.map(found) } } };
    return query.includes('repository(') ? { repository: repository(variables.owner) } : {};
  }

  const socket = join(w.root, 'hub.sock');
  const server = createServer((request, response) => {
    void json(request).then((body) => response.end(JSON.stringify({ data: answer(body as never) })));
  }).listen(socket);
  await once(server, 'listening');
  onTestFinished(() => void server.close());

  w.put('../user/.config/gh/config.yml', `version: "1"\nhttp_unix_socket: ${socket}\n`);
  w.put('../hub/ssh', `for command; do :; done\ncd "$(dirname "$0")" && eval "git \${command#git-}"\n`);
  w.git('config', '--global', 'core.sshCommand', `sh ${join(w.root, 'hub/ssh')}`);
  w.git('config', '--global', 'ssh.variant', 'simple');
  for (const [name, owner] of Object.entries(remotes)) {
    w.git('init', '-q', '--bare', folderOf(owner));
    w.git('remote', 'add', name, `git@${HOST}:${owner}/shop.git`);
    w.git('push', '-q', name, 'main');
  }

  let clones = 0;
  return {
    pulls,
    run: { env: { GH_HOST: HOST, GH_TOKEN: 'token', GH_TELEMETRY: 'false', GH_NO_UPDATE_NOTIFIER: '1' } },
    git: (owner: string, ...args: string[]) => w.git('-C', folderOf(owner), ...args),
    /** Someone else commits a file to a branch. With `--amend`, they push by force. */
    commit(owner: string, branch: string, path: string, content: string, ...flags: string[]) {
      const clone = join(w.root, `other-${clones++}`);
      w.git('clone', '-q', '--branch', branch, folderOf(owner), clone);
      w.put(join(clone, path), content);
      w.git('-C', clone, 'add', '.');
      w.git('-C', clone, 'commit', '-qm', `Edit ${path}`, ...flags);
      w.git('-C', clone, 'push', '-q', '--force');
    },
  };
}
