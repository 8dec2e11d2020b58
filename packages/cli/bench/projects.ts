// What a session costs in a real project: its disk, its start, and its first build.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import { orca, orcaCommand } from './agents.ts';
import { type Figures, median } from './measures.ts';
import { type Rig, withRig } from './rig.ts';

const TASKS = 30;

/** The first build downloads its dependencies, and rustup finds its toolchains by the real home. */
export const TOOLCHAIN_ENV = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /CERT|CA_BUNDLE|_proxy$/i.test(name))),
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
};

export function put(rig: Rig, path: string, content: string): void {
  mkdirSync(dirname(join(rig.cwd, path)), { recursive: true });
  writeFileSync(join(rig.cwd, path), content);
}

export function bash(rig: Rig, command: string): Promise<string> {
  return rig.run(['bash', '-ec', command]);
}

export async function commit(rig: Rig, files: Record<string, string>): Promise<void> {
  for (const [path, content] of Object.entries(files)) put(rig, path, content);
  await bash(
    rig,
    'git init -q; git add .; git -c user.name=Bench -c user.email=bench@example.invalid commit -qm Start',
  );
}

/** 40,000 files of 10 KB. */
export function putPackages(rig: Rig): void {
  for (let at = 0; at < 2000; at++) {
    put(rig, `node_modules/package-${at}/index.js`, `module.exports = 'loaded ${at}';\n`);
    for (let file = 0; file < 20; file++)
      put(rig, `node_modules/package-${at}/lib/${file}.js`, `// ${randomBytes(5000).toString('hex')}\n`);
  }
}

/** A model that runs one command, and adds what it printed to `results`. */
function running(command: string, results: string[], hold?: () => Promise<void>) {
  return ({ body: { messages } }: SeenRequest): ScriptedReply => {
    const result = messages.find(({ role }) => role === 'tool');
    if (!result) return { hold: hold?.(), calls: [{ name: 'bash', arguments: { command } }] };
    results.push(JSON.stringify(result.content));
    return { text: 'Done.' };
  };
}

/** Spawns the tasks and waits for them, leaves their files in place while `look` runs, and removes them. */
async function spawnTasks<Value>(rig: Rig, count: number, look: () => Promise<Value>): Promise<Value> {
  try {
    const printed = await rig.run(orcaCommand('spawn', ...Array.from({ length: count }, (_, at) => `Task ${at}`)));
    const ids = printed.trim().split('\n');
    await rig.run(orcaCommand('wait', ...ids));
    const value = await look();
    await rig.run(orcaCommand('rm', '--force', ...ids));
    return value;
  } finally {
    await rig.run(orcaCommand('daemon', 'stop', '--force'));
  }
}

/** No reply leaves until all thirty have asked, so the first thirty requests are one from each. */
export function thirty(): Promise<Figures> {
  const results: string[] = [];
  const waiting: (() => void)[] = [];
  const hold = (): Promise<void> =>
    new Promise((release) => {
      if (waiting.push(release) >= TASKS) for (const each of waiting) each();
    });
  const play = running(`node -p "require('package-1999')" | tee result.txt`, results, hold);

  return withRig(orca, { reads: 0, play }, async (rig) => {
    putPackages(rig);
    const sources = Array.from({ length: 200 }, (_, at) => [`src/${at}.js`, `// ${at}\n`.repeat(200)]);
    await commit(rig, { '.gitignore': 'node_modules\n', 'package.json': '{}', ...Object.fromEntries(sources) });
    // An overlay's work folder is closed even to its owner, and empty.
    const megabytes = async (): Promise<number> => Number.parseInt(await bash(rig, 'du -sk .. || true'), 10) / 1000;
    const before = await megabytes();
    await bash(rig, 'sync');

    const start = performance.now();
    const after = await spawnTasks(rig, TASKS, megabytes);
    if (results.filter((result) => result.includes('loaded 1999')).length !== TASKS)
      throw new Error(`Not every task found node_modules: ${results[0]}`);
    const arrivals = rig.exchanges.slice(0, TASKS).map(({ receivedAt }) => (receivedAt - start) / 1000);
    return {
      '30 tasks with 400 MB of node_modules, MB': after - before,
      'To the first request, s': Math.min(...arrivals),
      'To the thirtieth, s': Math.max(...arrivals),
    };
  });
}

export function cpuSeconds(output = ''): number {
  const [, user, system] = /passed in ([\d.]+) \+ ([\d.]+)/.exec(output) ?? [];
  if (!user) throw new Error(`The tests did not pass: ${output}`);
  return Number(user) + Number(system);
}

/** A command that times `test` with bash's own clock, for `cpuSeconds` to read. */
export function timed(test: string): string {
  return `exec 3>&1; TIMEFORMAT='%U + %S'; spent=$({ time ${test} >&3 2>&3; } 2>&1) && echo "passed in $spent"`;
}

/** Times `test` in a session and in the user's warm checkout. */
function firstRun(test: string, install: string, files: Record<string, string>): Promise<Figures> {
  const command = timed(test);
  const results: string[] = [];
  return withRig(orca, { reads: 0, play: running(command, results), env: TOOLCHAIN_ENV }, async (rig) => {
    for (const [path, content] of Object.entries(files)) put(rig, path, content);
    await bash(rig, install);
    await commit(rig, {});
    const runs: number[] = [];
    for (let run = 0; run < 4; run++) runs.push(cpuSeconds(await bash(rig, command)));
    const warm = median(runs.slice(1));
    const first = await spawnTasks(rig, 1, async () => cpuSeconds(results[0]));
    return {
      [`${test}: cold, CPU s`]: runs[0] ?? Number.NaN,
      [`${test}: warm, CPU s`]: warm,
      [`${test}: a session's first, CPU s`]: first,
      [`${test}: first / warm`]: first / warm,
    };
  });
}

export function go(): Promise<Figures> {
  return firstRun('go test', 'go env -w GOFLAGS=-modcacherw; go mod tidy', {
    'go.mod': 'module example.test/shop\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n',
    'shop_test.go': `package shop
import ("testing"; "github.com/google/uuid")
func TestID(t *testing.T) { if uuid.New() == uuid.Nil { t.Fail() } }
`,
  });
}

export function cargo(): Promise<Figures> {
  return firstRun('cargo test', 'cargo fetch', {
    '.gitignore': 'target\n',
    'Cargo.toml': '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nserde_json = "1"\n',
    'src/lib.rs': '#[test]\nfn prints() { assert_eq!(serde_json::json!([1]).to_string(), "[1]"); }\n',
  });
}
