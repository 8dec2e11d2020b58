import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { isWithin } from '../git/names.ts';
import { scratch } from '../snapshots/fixtures/scratch.ts';
import { undoSteps } from '../snapshots/undo.ts';
import { Backup } from './backup.ts';
import { fewMounts, type Limits, takeInventory } from './inventory.ts';

function project(setup: string, limits?: Limits) {
  const folder = scratch(`echo 'x*' > .gitignore; ${setup}`);
  const { snapshots, options } = folder;
  const pool = join(options.store, '../pool');
  function session(name: string) {
    const backup = new Backup({ pool, session: name, snapshots, limits });
    onTestFinished(() => backup.close(false));
    return backup;
  }
  const backup = session('one');
  async function step(script: string, meanwhile?: () => Promise<void>) {
    const before = await snapshots.take();
    await backup.begin();
    folder.sh(script);
    await meanwhile?.();
    const found = await backup.measure(await snapshots.compare(before, await snapshots.take()));
    return { steps: found ? [found.step] : [], names: found?.changes.map(({ name }) => name) ?? [] };
  }
  return { ...folder, backup, session, step, copies: () => readdirSync(join(pool, 'copies')) };
}

describe('a backup', () => {
  it('covers what no tool makes again, and a vague folder unless its tool is beside it', async () => {
    const { step } =
      project(`printf '%s\\n' out vendor dist env '*.o' program > .gitignore; mkdir -p {a,b}/{out,vendor} dist env
      touch {a,b}/{out,vendor}/f dist/f env/pyvenv.cfg a/tsconfig.json a/go.mod main.o; cp /bin/sh program`);
    expect((await step('rm -r */out */vendor dist env main.o program')).names).toEqual([
      'a/out/f',
      'b/out/f',
      'b/vendor/f',
      'dist/f',
    ]);
  });

  it('takes a log that was cut or deleted for a change, and not one that grew or appeared', async () => {
    const { step } = project('echo line | tee x1.log x2.log x3.log');
    const { names } = await step('echo more >> x1.log; echo a longer line > x2.log; rm x3.log; touch x4.log');
    expect(names).toEqual(['x2.log', 'x3.log']);
  });

  it('takes neither a new timestamp nor a new ignore rule for a change', async () => {
    const { step } = project('echo a | tee x big; mkdir node_modules');
    expect((await step('touch x')).names).toEqual([]);
    expect((await step('echo big > .gitignore')).names).toEqual([]);
  });

  it('notices every kind of change among more files than it looks at each time', async () => {
    const { step, snapshots, state } = project('mkdir -p x/a x/b; for n in $(seq 200); do echo $n > x/a/$n; done');
    const original = state();
    const steps = [];
    for (const [script, names] of [
      ['echo new > x/a/1', ['x/a/1']],
      ['rmdir x/b; mkdir x/b', []],
      ['echo new > x/b/f', ['x/b/f']],
      ['chmod 600 x/a/2; rm x/a/3', ['x/a/2', 'x/a/3']],
    ] as const) {
      await step(':');
      const found = await step(script);
      expect([script, found.names]).toEqual([script, names]);
      steps.push(...found.steps);
    }
    await undoSteps(snapshots, steps);
    expect(state('x/a')).toEqual((original as { x: { a: unknown } }).x.a);
  });

  it('holds one copy of a file that every step changes, and undo holds only the first', async () => {
    const { step, backup, copies, snapshots, sh } = project('echo 0 > x');
    const steps = [];
    for (const n of [1, 2, 3]) steps.push(...(await step(`echo ${n} > x`)).steps);
    await backup.close();
    expect(copies()).toHaveLength(1);
    const kept = await snapshots.read(
      (await Promise.all(steps.map((s) => snapshots.compare(s.before, s.after)))).flat().map(({ from }) => from),
    );
    expect([...kept.values()].map(String)).toEqual(['0\n']);
    await undoSteps(snapshots, steps);
    expect(sh('cat x')).toBe('0\n');
  });

  it('keeps a copy that one session needs while another comes and goes', async () => {
    const { step, session, snapshots, sh, backup } = project('echo mine > x');
    await step(':');
    await backup.close();
    const other = session('two');
    const { steps } = await step('echo lost > x; touch xx', async () => {
      await other.begin();
      await other.close();
    });
    await undoSteps(snapshots, steps);
    expect(sh('cat x')).toBe('mine\n');
  });
});

describe('an inventory', () => {
  it.for([1, 2, 3, 4, 5, 6, 7, 8])(
    'copies each file or makes it read-only, within its limits (seed %i)',
    async (seed) => {
      let state = seed;
      const below = (bound: number) => (state = (state * 48_271) % 2_147_483_647) % bound;
      const workspace = scratch('').options.cwd;
      const names = new Set<string>();
      for (let n = 0; n < 150; n++) {
        const name = [...Array.from({ length: below(4) }, () => `d${below(3)}`), `f${n}`].join('/');
        mkdirSync(dirname(join(workspace, name)), { recursive: true });
        writeFileSync(join(workspace, name), Buffer.alloc(below(10) === 0 ? below(5000) : below(50)));
        names.add(name);
      }
      const limits = { bytes: 500 + below(20_000), files: 40 + below(150) };
      const source = {
        workspace,
        ignored: readdirSync(workspace),
        skipped: [],
        nested: [],
        excluded: new Set<string>(),
      };
      const { files, uncopied } = await takeInventory(source, limits, new Set());
      const readOnly = new Set(fewMounts(uncopied));
      expect([...names].filter((name) => !files.has(name) && !isWithin(readOnly, name))).toEqual([]);
      expect(files.size).toBeLessThanOrEqual(limits.files);
      expect([...files.values()].reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(limits.bytes);
    },
  );

  it('needs few mounts, and takes the whole workspace only as a last resort', () => {
    const many = (count: number, name: (n: number) => string) => Array.from({ length: count }, (_, n) => name(n));
    expect(fewMounts(['a/1', 'a/2', ...many(9, (n) => `b/${n}`)])).toEqual(['a/1', 'a/2', 'b']);
    expect(fewMounts(many(300, (n) => `assets/${n}/large`))).toEqual(['assets']);
    expect(fewMounts(many(300, String))).toEqual(['.']);
  });
});
