import { execFile } from 'node:child_process';
import { codeOf, OrcaError } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import { readLedger } from '@orca/runtime';
import type { Published } from '@orca/runtime/work';
import { withClient } from '../client.ts';
import { batchBody, sessionBody } from '../output/pull-request.ts';
import { notify, say, warn } from '../output/terminal.ts';

const GH_SECONDS = 120;
const MAX_TITLE_CHARS = 200;

type Proposal = Published & { title: string; body: string };

export function pr(given: string, { draft }: { draft?: boolean }): Promise<void> {
  return withClient(async (client) => {
    const { id, kind } = await client.find(given);
    // Before anything is published.
    await gh(['--version']).catch((error: Error) => (codeOf(error.cause) === 'ENOENT' ? Promise.reject(error) : ''));
    const { folder, remote, branch, base, warnings, title, body } = await (kind === 'batch' ? pushBatch : pushSession)(
      client,
      id,
    );
    notify(`Pushed ${branch} to ${remote}.`);
    warnings.forEach(warn);
    const args = ['--head', branch, ...(base ? ['--base', base] : []), ...(draft ? ['--draft'] : [])];
    const subject = title.slice(0, MAX_TITLE_CHARS).toWellFormed();
    const created = gh(['pr', 'create', ...args, '--title', subject, '--body-file', '-'], folder, body);
    const url = await created.catch((error: Error) => {
      const open = /already exists:\s*(\S+)/.exec(error.message)?.[1];
      if (!open) throw new OrcaError(`${error.message}\nFix that, then run \`orca pr ${id}\` again.`);
      notify('Its pull request was already open, and now has the latest work. Its text is as it was.');
      return open;
    });
    say(url.trim());
  });
}

async function pushSession({ work, store }: Client, id: string): Promise<Proposal> {
  const session = await work.reread(id);
  const published = await work.publish(id);
  const { status, title } = session;
  if (status && status !== 'success') published.warnings.push(`Its last turn ended ${status}, so check the work.`);
  let verifier: string | undefined;
  await readLedger(store, id, ({ type, payload }) => {
    if (type === 'verification.completed') verifier = payload.command;
  });
  return { ...published, title, body: sessionBody(session, verifier) };
}

async function pushBatch(client: Client, id: string): Promise<Proposal> {
  const published = await client.batches.publish(id);
  const batch = await client.batches.summary(id);
  return { ...published, title: batch.title, body: batchBody(batch) };
}

function gh(args: string[], cwd?: string, input = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile('gh', args, { cwd, timeout: GH_SECONDS * 1000 }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const why = error.killed
        ? `it took more than ${GH_SECONDS} seconds.`
        : stderr.trim() || `exit code ${error.code}.`;
      const missing = "`orca pr` needs GitHub's gh, which was not found. Install it, then run `gh auth login`.";
      reject(new OrcaError(codeOf(error) === 'ENOENT' ? missing : `gh failed: ${why}`, { cause: error }));
    });
    child.stdin?.on('error', () => undefined).end(input);
  });
}
