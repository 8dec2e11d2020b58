// Cuts a step, an undo and a spawn short at seeded points. Each function returns what did not hold afterwards.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Script } from '@orca/probes/simulator';
import type { Summary } from '@orca/protocol';
import type { Random } from './model.ts';
import { type Cut, canFillDisk, openStage, type Result, type Stage, until } from './stage.ts';

const FILES = Object.fromEntries(Array.from({ length: 120 }, (_, at) => [`f${100 + at}`, `${at}\n`.repeat(1500)]));
const DAMAGE = 'rm f10*; for f in f1*; do echo new > $f; done; for f in f2*; do mv $f moved-$f; done';
const TASKS = Array.from({ length: 6 }, (_, at) => `Job ${at}`);

/** Writes one file when told "first", and changes nearly all when told "second". */
function model(onSecond: () => void): Script {
  return ({ body }) => {
    const prompt = body.messages.findLastIndex(({ content }) => content === 'first' || content === 'second');
    if (prompt < 0 || body.messages.slice(prompt).some(({ role }) => role === 'assistant')) return { text: 'Done.' };
    const write = (path: string) => ({ name: 'write_file', arguments: { path, content: 'Written.\n' } });
    if (body.messages[prompt]?.content === 'first') return { calls: [write('good')] };
    onSecond();
    return { calls: [write('extra'), { name: 'bash', arguments: { command: DAMAGE } }] };
  };
}

async function signal(running: ReturnType<Stage['start']>, cut: Cut, afterMs: number): Promise<Result> {
  await sleep(afterMs);
  if (cut !== 'full' && !running.ended()) process.kill(-(running.child.pid as number), cut);
  return running.done;
}

interface Trial {
  stage: Stage;
  cut: Cut;
  random: Random;
  /** Calls `act` as the model gives its damaging reply. */
  onSecond: (act: () => void) => void;
}

async function cutStep({ stage, cut, random, onSecond }: Trial): Promise<string[]> {
  await stage.orca(['exec', 'first']);
  const before = stage.state();
  let asked = false;
  onSecond(() => {
    asked = true;
    if (cut === 'full') stage.fill(random, 60);
  });
  const running = stage.start(['exec', '--mode', 'full-auto', '--continue', 'second']);
  const early = random() < 0.3;
  await until(() => running.ended() || (asked && (early || stage.git('ls-files', '--deleted') !== '')));
  await signal(running, cut, random() * 100);
  stage.makeRoom();
  if (stage.state() === before) return [];
  const { stderr } = await stage.orca(['undo', 'last']);
  return stage.state() === before ? [] : [`undo did not give the files as they were before the step. ${stderr}`];
}

async function cutUndo({ stage, cut, random }: Trial): Promise<string[]> {
  const before = stage.state();
  const { stdout } = await stage.orca(['exec', '--mode', 'full-auto', '--output-format', 'jsonl', 'second']);
  const id = /"session_id":"(\w+)"/.exec(stdout)?.[1] ?? '';
  const after = stage.state();
  if (after === before) return ['the turn changed nothing.'];
  if (cut === 'full') stage.fill(random, 100);
  const running = stage.start(['undo', id]);
  await until(() => running.ended() || stage.list(`sessions/${id}`).includes('intent.json'));
  await signal(running, cut, random() * 150);
  stage.makeRoom();
  await stage.orca(['ps']);
  if (![before, after].includes(stage.state())) return ['the next command left the files half undone.'];
  // One of these may only report the undo that the last command finished.
  const seen = new Set<string>();
  for (let tries = 0; tries < 3 && seen.size < 2; tries++) {
    await stage.orca(['undo', id]);
    seen.add(stage.state());
  }
  return seen.has(before) && seen.has(after) ? [] : ['undo and redo do not give all the old files and all the new.'];
}

async function cutSpawn({ stage, cut, random }: Trial): Promise<string[]> {
  await stage.orca(['daemon', 'start']);
  const { pid } = JSON.parse((await stage.orca(['daemon', 'status', '--json'])).stdout) as { pid: number };
  if (cut === 'full') stage.fill(random, 1200);
  const running = stage.start(['spawn', ...TASKS]);
  await until(() => running.ended() || stage.list('worktrees').length > 0);
  await sleep(random() * 400);
  if (cut === 'SIGKILL') process.kill(pid, cut);
  const { stdout, stderr } = await (cut === 'SIGINT' ? signal(running, cut, 0) : running.done);
  stage.makeRoom();
  await stage.orca(['wait', '--timeout', '60']);
  const sessions = JSON.parse((await stage.orca(['ps', '--json'])).stdout) as Summary[];
  const started = sessions.filter(({ id }) => stdout.includes(id));
  const kept = [stage.git('for-each-ref'), ...['worktrees', 'sessions', 'intents'].flatMap((each) => stage.list(each))];
  const ids = new Set(kept.join('\n').match(/\b[\da-f]{10}\b/g));
  return [
    ...TASKS.filter((task) => started.some(({ title }) => title === task) === stderr.includes(task)).map(
      (task) => `${task} is not either started or named. ${stderr}`,
    ),
    ...[...ids].filter((id) => !started.some((session) => session.id === id)).map((id) => `${id} is orphaned.`),
  ];
}

/** A round cuts each kind of work in each way. */
export async function interruptWork(random: Random, rounds: number): Promise<string[]> {
  const cuts: Cut[] = canFillDisk() ? ['SIGKILL', 'SIGINT', 'full'] : ['SIGKILL', 'SIGINT'];
  if (!cuts.includes('full')) console.error('A full disk is not tried, since it needs a user namespace.');
  const problems: string[] = [];
  for (let round = 1; round <= rounds; round++) {
    console.error(`Interruptions: round ${round}`);
    for (const [name, trial] of Object.entries({ step: cutStep, undo: cutUndo, spawn: cutSpawn })) {
      for (const cut of cuts) {
        let act = (): void => undefined;
        const stage = await openStage(
          model(() => act()),
          FILES,
          cut === 'full',
        );
        try {
          const found = await trial({ stage, cut, random, onSecond: (given) => (act = given) });
          problems.push(...found.map((problem) => `Round ${round}, ${name} cut by ${cut}: ${problem}`));
        } finally {
          await stage.close();
        }
      }
    }
  }
  return problems;
}
