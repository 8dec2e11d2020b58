// What a clean room adds to a verifier's run, and whether quick runs stay quick in projects with long builds.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ScriptedReply, SeenRequest } from '@orca/probes/simulator';
import { loadSettings } from '@orca/runtime';
import { openJudge } from '@orca/runtime/queued';
import { orca, orcaCommand } from './agents.ts';
import { type Figures, median } from './measures.ts';
import { bash, commit, cpuSeconds, put, putPackages, TOOLCHAIN_ENV, timed } from './projects.ts';
import { type Rig, withRig } from './rig.ts';

const RUNS = 5;
const GO_TASKS = 30;

/** Judges `RUNS` one-line changes above the checkout's commit, after its own run, as a batch does. */
async function quickRuns(
  rig: Rig,
  command: string,
  edit: (run: number) => string,
): Promise<{ ms: number; output: string }[]> {
  const { cwd, env } = rig;
  mkdirSync(join(rig.home, '.orca/runtime'), { recursive: true });
  const judge = await openJudge({ cwd, env, settings: (await loadSettings({ cwd, env, flags: {} })).settings });
  const against = (await bash(rig, 'git rev-parse HEAD')).trim();
  await judge.checkBase(against, [command], {});
  const runs = [];
  for (let run = 0; run < RUNS; run++) {
    const change = `${edit(run)}; git -c user.name=Bench -c user.email=bench@example.invalid stash create; git checkout -q .`;
    const work = (await bash(rig, change)).trim();
    const start = performance.now();
    const { accepted, verdicts } = await judge.rule({ commit: work, against, commands: [command], grade: 'quick' });
    if (!accepted) throw new Error(`The work was refused: ${verdicts[0]?.output}`);
    runs.push({ ms: performance.now() - start, output: verdicts[0]?.output ?? '' });
  }
  return runs;
}

export function room(): Promise<Figures> {
  return withRig(orca, { reads: 0 }, async (rig) => {
    putPackages(rig);
    for (let at = 0; at < 50_000; at++) put(rig, `src/${at % 500}/${at}.js`, `// ${at}\n`.repeat(20));
    await commit(rig, { '.gitignore': 'node_modules\n', 'package.json': '{}' });
    await bash(rig, 'sync');
    // The verifier itself takes a millisecond, so all of the time is the room's.
    const runs = await quickRuns(
      rig,
      'test -f node_modules/package-1999/index.js',
      (run) => `echo >>src/${run}/${run}.js`,
    );
    return { "A quick run's room, at 50,000 files with 400 MB of dependencies, ms": median(runs.map(({ ms }) => ms)) };
  });
}

function quickBuild(test: string, source: string, files: Record<string, string>): Promise<Figures> {
  return withRig(orca, { reads: 0, env: TOOLCHAIN_ENV }, async (rig) => {
    // Java takes its home from the password file.
    rig.env.JAVA_TOOL_OPTIONS = `-Duser.home=${rig.home}`;
    for (const [path, content] of Object.entries(files)) put(rig, path, content);
    const cold = cpuSeconds(await bash(rig, timed(test.replace(' -o ', ' '))));
    await commit(rig, {});
    const edit = (run: number): string => `echo '// ${run}' >>${source}`;
    const outside: number[] = [];
    for (let run = 0; run < RUNS; run++)
      outside.push(cpuSeconds(await bash(rig, `${edit(run)}; ${timed(test)}; git checkout -q .`)));
    const [warm, quick] = [
      median(outside),
      median((await quickRuns(rig, timed(test), edit)).map(({ output }) => cpuSeconds(output))),
    ];
    return {
      [`${test}: first build, CPU s`]: cold,
      [`${test}: after a one-line change, CPU s`]: warm,
      [`${test}: the same in a room, CPU s`]: quick,
      [`${test}: room / outside`]: quick / warm,
    };
  });
}

export function cargoRoom(): Promise<Figures> {
  return quickBuild('cargo test', 'src/lib.rs', {
    '.gitignore': 'target\n',
    'Cargo.toml': '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nserde_json = "1"\n',
    'src/lib.rs': '#[test]\nfn prints() { assert_eq!(serde_json::json!([1]).to_string(), "[1]"); }\n',
  });
}

export function mavenRoom(): Promise<Figures> {
  const classes = Array.from({ length: 300 }, (_, at) => [
    `src/main/java/Item${at}.java`,
    `class Item${at} { static int price() { return ${at}; } }\n`,
  ]);
  return quickBuild('mvn -B -q -o test', 'src/main/java/Item1.java', {
    ...Object.fromEntries(classes),
    '.gitignore': 'target\n',
    'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>test.example</groupId><artifactId>shop</artifactId>
      <version>1</version><properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
      <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
    'src/test/java/ItemTest.java':
      'public class ItemTest { @org.junit.Test public void costs() { org.junit.Assert.assertEquals(1, Item1.price()); } }\n',
  });
}

/** Each task runs the tests itself, and every run says whether it had to compile the standard library's `testing`. */
export function goBatch(): Promise<Figures> {
  const test = `go test -x ./... 2>"$TMPDIR/log" && if grep -q 'compile .* -p testing ' "$TMPDIR/log"; then echo COLD$((1)); fi`;
  const results: string[] = [];
  function play({ body: { messages } }: SeenRequest): ScriptedReply {
    const [name] = /task\d+/.exec(JSON.stringify(messages)) ?? [];
    const command = `printf 'package shop\\nconst ${name} = 1\\n' >${name}.go; ${test}`;
    const result = messages.find(({ role }) => role === 'tool');
    if (result) results.push(JSON.stringify(result.content));
    return result ? { text: 'Done.' } : { calls: [{ name: 'bash', arguments: { command } }] };
  }
  return withRig(orca, { reads: 0, play, env: TOOLCHAIN_ENV }, async (rig) => {
    await commit(rig, {
      'go.mod': 'module example.test/shop\n\ngo 1.19\n',
      'shop_test.go': 'package shop\nimport "testing"\nfunc TestNothing(t *testing.T) {}\n',
      'backlog.md': Array.from({ length: GO_TASKS }, (_, at) => `- Add task${at}\n`).join(''),
    });
    try {
      const start = performance.now();
      await rig.run(
        orcaCommand('wait', (await rig.run(orcaCommand('batch', 'backlog.md', '--verifier', test))).trim()),
      );
      const seconds = (performance.now() - start) / 1000;
      const stores = join(rig.home, '.orca/runtime/verify');
      const folder = join(stores, readdirSync(stores)[0] ?? '', 'verdicts');
      const outputs = [...results, ...readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))];
      return {
        [`${GO_TASKS} Go tasks from an empty cache, s`]: seconds,
        'Runs that compiled the standard library': outputs.filter((output) => output.includes('COLD1')).length,
      };
    } finally {
      await rig.run(orcaCommand('daemon', 'stop', '--force'));
    }
  });
}
