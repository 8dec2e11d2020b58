import { describe, expect, it } from 'vitest';
import { machine, noSandbox, REPOSITORY } from '../sandbox/session.fixture.ts';

/** A sandbox that was made ahead has a shell that is older than the command. */
const AGE = "awk '{ print $22 }' /proc/$$/stat";

async function standingBy(setup = REPOSITORY) {
  const home = machine(setup);
  const { shell, run } = home.session();
  await run('true');
  await shell.standBy();
  return { ...home, shell, run };
}

describe.skipIf(noSandbox)('a sandbox that is made ahead', () => {
  it('is the one that runs the next command', async () => {
    const { run, host } = await standingBy();
    const later = Number(host("sleep 1; awk '{ print $22 }' /proc/self/stat; true"));
    expect(Number((await run(AGE)).output)).toBeLessThan(later);
    expect(Number((await run(AGE)).output)).toBeGreaterThanOrEqual(later);
  });

  it.for([
    'echo "$0 $# $SHLVL $-"; env | grep -v ^ORCA_JOB_ | sort; ls /proc/$$/fd; readlink /proc/$$/fd/0; pwd',
    'ls /proc/self/fd; cat; declare -F; shopt -o posix',
    'printf %s \'é\\n  "日本"\t\\\n\n\'\n\n',
    'echo out; echo err > /dev/stderr; no-such-program',
    'false | (exit 3) | true',
    `pgrep -f 'no such process' | (exit 3) | echo "it's $0" $ORCA_SCRIPT`,
    `echo ${'long '.repeat(20_000)} >/dev/null; exit 7`,
  ])('gives what a new one gives (%#)', async (command) => {
    const { run } = await standingBy();
    expect(await run(command)).toEqual(await run(command));
  });

  it('protects a file that the user has replaced since', async () => {
    const { run, host, text } = await standingBy();
    host('sleep 0.5; git -C project config user.name Changed');
    expect((await run('echo bad >> .git/config')).code).toBe(1);
    expect(text('project/.git/config')).not.toContain('bad');
  });

  it('hides a folder that has appeared since', async () => {
    const { run, put } = await standingBy();
    put('daemon/token');
    expect((await run('cat ~/daemon/token')).output).not.toContain('secret');
  });

  it('does not run a command that is confined otherwise', async () => {
    const { run, text } = await standingBy();
    expect((await run('touch new', 'read-only')).code).toBe(1);
    expect(text('project/new')).toBeUndefined();
  });

  it('is stopped with its command, and can be given up', async () => {
    const { run, shell } = await standingBy();
    const options = { confinement: 'workspace', timeoutSeconds: 0.2, maxBytes: 100 } as const;
    expect((await shell.run('sleep 600', options)).timedOut).toBe(true);
    await shell.standBy();
    await shell.standDown();
    expect((await run('echo again')).output).toBe('again\n');
  });
});
