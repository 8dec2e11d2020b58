// Listings of many stored sessions that each have a branch with unmerged work.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Summary } from '@orca/protocol';
import { orca, orcaCommand } from './agents.ts';
import { type Figures, median } from './measures.ts';
import { withRig } from './rig.ts';

const SESSIONS = 2000;
const FILES = 200;
const WORK = { calls: [{ name: 'write_file', arguments: { path: 'new.txt', content: 'new\n' } }] };

/** One real session is copied, and each copy gets a commit of its own that changes one of the project's files. */
export function unmerged(): Promise<Figures> {
  let step = 0;
  return withRig(orca, { reads: FILES, play: () => (step++ ? { text: 'Done.' } : WORK) }, async (rig) => {
    const { cwd, env } = rig;
    const git = (args: string[], input?: string): string =>
      execFileSync('git', ['-c', 'user.name=B', '-c', 'user.email=b@localhost', '-c', 'gc.auto=0', ...args], {
        cwd,
        env,
        input,
        encoding: 'utf8',
      }).trim();
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Start'],
    ])
      git(args);
    const id = (await rig.run(orcaCommand('spawn', 'Add a file'))).trim();
    await rig.run(orcaCommand('wait', id));
    await rig.run(orcaCommand('daemon', 'stop'));

    const base = git(['rev-parse', 'HEAD']);
    const state = (...names: string[]): string => join(rig.home, '.orca/runtime', ...names);
    const commits = Array.from({ length: SESSIONS - 1 }, (_, at) => {
      const copy = at.toString(16).padStart(10, '0');
      cpSync(state('notes', `${id}.json`), state('notes', `${copy}.json`));
      for (const name of ['journal.jsonl', 'summary.json']) {
        const [from, to] = [state('sessions', id, name), state('sessions', copy, name)];
        cpSync(from, to);
        writeFileSync(to, readFileSync(from, 'utf8').replaceAll(id, copy));
      }
      const reset = (ref: string, to: string): string => `reset refs/orca/${copy}/${ref}\nfrom ${to}\n`;
      return (
        `commit refs/heads/orca/${copy}/work\nmark :1\ncommitter B <b@localhost> 0 +0000\ndata 0\nfrom ${base}\n` +
        `M 100644 inline ${at % FILES}.txt\ndata 10\n${copy}\n` +
        `${reset('checkpoint', ':1')}${reset('base', base)}${reset('head', base)}`
      );
    });
    git(['fast-import', '--quiet'], commits.join(''));

    let edits = 0;
    /** Each of the user's commits changes a file that ten sessions have changed too. */
    async function time(commit: boolean, ...args: string[]): Promise<number> {
      const times: number[] = [];
      for (let run = 0; run < 5; run++) {
        if (commit) writeFileSync(join(cwd, `${edits++}.txt`), 'mine\n');
        if (commit) git(['commit', '-qam', 'Edit']);
        const start = performance.now();
        await rig.run(orcaCommand(...args));
        times.push(performance.now() - start);
      }
      return median(times);
    }
    const figures = {
      'ps with 2,000 unmerged sessions, ms': await time(false, 'ps'),
      'ps just after a commit, ms': await time(true, 'ps'),
      'prune --dry-run just after a commit, ms': await time(true, 'prune', '--dry-run', '--older-than', '1e-9'),
    };
    git(['cherry-pick', `orca/${'64'.padStart(10, '0')}/work`]);
    const sessions: Summary[] = JSON.parse(await rig.run(orcaCommand('ps', '--json')));
    const merged = sessions.filter((session) => session.merged).length;
    if (sessions.length !== SESSIONS || merged !== 1)
      throw new Error(`ps listed ${sessions.length}, ${merged} merged.`);
    return figures;
  });
}
