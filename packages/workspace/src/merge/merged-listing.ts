// Which of many sessions are merged. A repository is asked about all of its sessions at once, so that the number of
// git processes does not grow with theirs.
import { join } from 'node:path';
import { createQueue, type Environment } from '@orca/base';
import { readJson, sha256, writePrivate } from '@orca/base/files';
import { array, boolean, object, string } from 'zod';
import { parseRawDiff, parseTree, type TreeChange, type TreeEntry } from '../git/output.ts';
import { idOf, stateFolder } from '../repository/folders.ts';
import { parseRefs } from '../repository/git-folder.ts';
import { cleanMerges } from '../repository/merge-tree.ts';
import { readNotes } from '../repository/notes.ts';
import { commitOf, type Git, openRepository, treeOf } from '../repository/repository.ts';
import type { Worktree } from '../repository/worktree.ts';
import { copiesOf, isKept, SESSIONS } from './standing.ts';

export interface Listed {
  worktree: Worktree;
  /** Whether its journal says that it is merged. */
  recorded: boolean;
}

/** `refs` is a hash of the user's refs. `files` is one of their versions of the work's files, if those decided it. */
const answersSchema = array(
  object({ commit: string(), merged: boolean(), refs: string(), files: string().optional() }),
);
type Answer = ReturnType<typeof answersSchema.parse>[number];
type Question = { worktree: Worktree; commit: string };

/** Whether each session's last checkpoint is merged, by its id. One is left out where git cannot tell. */
export async function mergedByGit(sessions: Listed[], env: Environment): Promise<Map<string, boolean>> {
  const byRepository = new Map<string, Listed[]>();
  for (const session of sessions) {
    const group = byRepository.get(session.worktree.repository) ?? [];
    byRepository.set(session.worktree.repository, group);
    group.push(session);
  }
  const queue = createQueue(4);
  const groups = [...byRepository.values()].map((group) => queue(() => mergedIn(group, env)).catch(() => []));
  return new Map((await Promise.all(groups)).flat());
}

async function mergedIn(sessions: Listed[], env: Environment): Promise<[string, boolean][]> {
  const { worktree: first } = sessions[0] as Listed;
  const { git } = await openRepository(first, env);
  const cache = join(stateFolder(first, 'merged'), sha256(first.repository, 16));
  const listing = ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes'];
  const [target, refs, stored = []] = await Promise.all([
    commitOf(git, 'HEAD'),
    git([...listing, 'refs/orca/*/checkpoint']).then(parseRefs),
    readJson(cache, answersSchema),
  ]);
  const tips = [...refs].flatMap(([name, id]) => (SESSIONS.test(name) || name.startsWith('refs/orca/') ? [] : id));
  const stamp = sha256(`${target} ${tips.join()}`, 16);
  const questions = sessions.flatMap(({ worktree, recorded }) => {
    // A session of an earlier version has its work on its branch only once it has been merged.
    const commit =
      refs.get(`refs/orca/${idOf(worktree)}/checkpoint`) ?? (recorded && refs.get(`refs/heads/${worktree.branch}`));
    return commit && commit !== worktree.base ? [{ worktree, commit }] : [];
  });

  const answers = new Map(stored.map((answer) => [answer.commit, answer]));
  const open = questions.filter(({ commit }) => answers.get(commit)?.refs !== stamp);
  if (open.length > 0) {
    for (const answer of await decide(git, open, { target, tips }, answers))
      answers.set(answer.commit, { ...answer, refs: stamp });
    const live = new Set(refs.values());
    const kept = [...answers.values()].filter(({ commit }) => live.has(commit));
    await writePrivate(cache, JSON.stringify(kept), { manyWriters: true }).catch(() => {});
  }
  return questions.map(({ worktree, commit }) => [idOf(worktree), answers.get(commit)?.merged === true]);
}

/** By the history where that tells, then by the files' ids, and only then by merging. */
async function decide(
  git: Git,
  questions: Question[],
  { target, tips }: { target?: string; tips: string[] },
  earlier: Map<string, Answer>,
): Promise<Omit<Answer, 'refs'>[]> {
  const queue = createQueue(16);
  const [noted, changes, theirs] = await Promise.all([
    Promise.all(questions.map(async (each) => ({ ...each, ...(await queue(() => readNotes(each.worktree))) }))),
    changesOf(git, questions),
    target ? git(['ls-tree', '-r', '-z', target]).then(parseTree) : new Map<string, TreeEntry>(),
  ]);
  const copies = noted.flatMap(({ landmarks, commit }) => copiesOf(landmarks, commit));
  const bases = questions.map(({ worktree }) => worktree.base);
  const [onBranches, inTarget] = await Promise.all([
    reachable(git, copies, tips),
    reachable(git, bases, target ? [target] : []),
  ]);

  const decided = noted.map(({ worktree, commit, landmarks }) => {
    const question = { worktree, commit, isPlain: landmarks.length === 0 && inTarget.has(worktree.base) };
    if (copiesOf(landmarks, commit).some((copy) => onBranches.has(copy))) return { ...question, merged: true };
    const changed = changes.get(commit) ?? [];
    const hasAs = (side: 'from' | 'to') => (change: TreeChange) => key(theirs.get(change.name)) === key(change[side]);
    if (changed.every(hasAs('to'))) return { ...question, merged: true };
    if (landmarks.length === 0 && changed.some(hasAs('from'))) return { ...question, merged: false };
    const files = sha256(changed.map(({ name }) => key(theirs.get(name))).join(), 16);
    const before = earlier.get(commit);
    return { ...question, files, merged: before?.files === files ? before.merged : undefined };
  });

  const plain = decided.filter(({ merged, isPlain }) => merged === undefined && isPlain);
  if (target && plain.length > 0) {
    const commits = plain.map(({ commit }) => commit);
    const [tree, merges] = await Promise.all([treeOf(git, target), cleanMerges(git, target, commits)]);
    for (const [at, each] of plain.entries()) each.merged = merges[at] === tree;
  }
  return Promise.all(
    decided.map(async ({ worktree, commit, merged, ...rest }) => ({
      commit,
      merged: merged ?? (await queue(() => isKept(git, worktree, commit, target))),
      files: 'files' in rest ? rest.files : undefined,
    })),
  );
}

function key(entry?: TreeEntry): string {
  return entry ? entry.mode + entry.id : '';
}

/** Those of `commits` that exist, and are in the history of one of `tips`. */
async function reachable(git: Git, commits: string[], tips: string[]): Promise<Set<string>> {
  const list = async (flags: string[], names: string[]): Promise<string[]> =>
    (await git(['rev-list', '--ignore-missing', ...flags, '--stdin'], { input: `${names.join('\n')}\n` })).split('\n');
  const [found, outside] = await Promise.all([
    list(['--no-walk=unsorted'], commits),
    list([], [...commits, ...tips.map((tip) => `^${tip}`)]).then((ids) => new Set(ids)),
  ]);
  return new Set(found.filter((commit) => !outside.has(commit)));
}

/** What each commit changes from its session's base. */
async function changesOf(git: Git, questions: Question[]): Promise<Map<string, TreeChange[]>> {
  const input = questions.map(({ commit, worktree }) => `${commit} ${worktree.base}\n`).join('');
  const output = await git(['diff-tree', '--stdin', '-r', '-z', '--no-renames', '--always'], { input });
  const diffs = [...output.matchAll(/(\w+)\0((?::[^\0]+\0[^\0]+\0)*)/gy)];
  return new Map(diffs.map(([, commit = '', rows = '']) => [commit, parseRawDiff(rows)]));
}
