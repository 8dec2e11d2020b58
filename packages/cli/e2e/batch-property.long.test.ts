// Seeded backlogs on real git and the real judge. `SEED` and `RUNS` choose others.
import fc from 'fast-check';
import { expect, onTestFailed, test } from 'vitest';
import { batches } from './batches.ts';
import { bash } from './harness.ts';

const MODULES = ['m0', 'm1', 'm2'];
/**
 * Builds the modules that are switched on, and then needs each one that is used. It never cleans `dist`, so a module that
 * is gone or off goes unnoticed wherever an earlier build is left. Git does not ignore its report.
 */
const CHECK = `mkdir -p dist
for name in $(ls src); do grep -q off built/$name || cp src/$name dist; done
ls dist >report.xml
for name in $(cat uses/*); do test -e dist/$name || { echo "cannot find $name"; exit 1; }; done
`;
const FILES = {
  '.gitignore': 'dist\n',
  'check.sh': CHECK,
  'uses/main': 'm0 m1\n',
  ...Object.fromEntries(
    MODULES.flatMap((name) => [
      [`src/${name}`, `${name}\n`],
      [`built/${name}`, 'on\n'],
    ]),
  ),
};
const WORK = {
  use: (module: string, task: string) => `echo ${module} >uses/${task}`,
  edit: (module: string, task: string) => `echo ${task} >src/${module}`,
  rename: (module: string, task: string) => `mv src/${module} src/${task}`,
  delete: (module: string) => `rm src/${module}`,
  // This deletes no file, so a quick run still has the base's output, and passes.
  switchOff: (module: string) => `echo off >built/${module}`,
  // This breaks the `verify:` lines of the tasks that it started after.
  overwrite: (_: string, task: string) => `for name in *.done; do echo ${task} >$name; done`,
};

const backlogs = fc.array(
  fc.record({
    kind: fc.constantFrom(...(Object.keys(WORK) as (keyof typeof WORK)[])),
    module: fc.constantFrom(...MODULES),
    follows: fc.option(fc.nat(), { freq: 2 }),
    verifies: fc.boolean(),
  }),
  { minLength: 4, maxLength: 6 },
);
const stories: string[] = [];
const seed = Number(process.env.SEED ?? 3);

test.for(fc.sample(fc.noBias(backlogs), { seed, numRuns: Number(process.env.RUNS ?? 4) }).map((plans) => ({ plans })))(
  "a finished batch's tip passes in a fresh clone, as does every landed task's line (%#)",
  { timeout: 600_000 },
  async ({ plans }) => {
    const tasks = plans.map(({ kind, module, follows, verifies }, at) => ({
      name: `t${at}`,
      work: `echo t${at} >t${at}.done; ${WORK[kind](module, `t${at}`)}`,
      after: at > 0 && follows !== null ? `t${follows % at}` : '',
      verify: verifies ? `grep -qx t${at} t${at}.done` : '',
    }));
    const w = await batches(Object.fromEntries(tasks.map(({ name, work }) => [name, [bash(work)]])), { files: FILES });
    for (const name of MODULES) w.put(`dist/${name}`, name);
    const backlog = tasks.map(({ name, after, verify }) => `${name} after ${after}${verify && `\nverify: ${verify}`}`);
    const id = await w.batch(backlog, ['--mode', 'auto-edit']);
    await w.orca(['wait', id]);
    for (let round = 0; round < 10 && Object.values(await w.states(id)).includes('held'); round++) {
      await w.ok(['approve', id]);
      await w.orca(['wait', id]);
    }

    const { state, branch, clean } = await w.summary(id);
    const states = await w.states(id);
    const landed = tasks.filter(({ name }) => states[name] === 'landed');
    const story = `${JSON.stringify(tasks, null, 1)}\n${await w.ok(['logs', id])}`;
    onTestFailed(() => console.error(story));
    expect([state, clean]).toEqual(['finished', true]);
    for (const command of ['sh check.sh', ...landed.flatMap(({ verify }) => verify || [])])
      expect(await w.passesInClone(id, command), `${command} in a clone`).toBe(true);
    const left = w
      .git('ls-tree', '--name-only', branch)
      .split('\n')
      .filter((name) => /\.(done|xml)$/.test(name));
    expect(left).toEqual(landed.map(({ name }) => `${name}.done`));
    expect(landed.filter(({ after }) => after && states[after] !== 'landed')).toEqual([]);
    stories.push(story);
  },
);

test.skipIf(process.env.SEED ?? process.env.RUNS)(
  'those backlogs make the tip fail cold, and break a landed line',
  () => {
    expect(stories.join()).toMatch(/fails `sh check.sh` in a fresh clone\n.* broke that/);
    expect(stories.join()).toMatch(/fails `grep .*` in a fresh clone\n.* broke that/);
  },
);
