import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';

/*
 * Each line of input lists the process groups to end. When the input closes, whether by request or because
 * this process died, it terminates them, waits about a second, and kills what is left. It also finds
 * processes that left their group, by the tag ($1) in their environment, and on Linux ($2) by their session.
 */
const SCRIPT = String.raw`
tag=$1
system=$2
while read -r line; do groups=$line; done
alive() {
  if [ "$system" = linux ]; then
    { grep -lsE "\) [^Z] [0-9]+ [0-9]+ ($groups) " /proc/[0-9]*/stat; grep -lsaF "$tag" /proc/[0-9]*/environ; } |
      cut -d/ -f3 | sort -u
  else
    ps axeww -o pid= -o command= | while read -r pid rest; do
      case $rest in *" orca-reaper "*) ;; *" $tag"*) echo "$pid" ;; esac
    done
    IFS='|'
    for group in $groups; do kill -s 0 -- "-$group" && echo "-$group"; done
  fi
}
round=0
while left=$(alive); [ -n "$left" ] && [ $round -lt 40 ]; do
  if [ $round -eq 0 ]; then kill -s TERM -- $left; elif [ $round -ge 20 ]; then kill -s KILL -- $left; fi
  if [ $round -eq 0 ]; then sleep 0.005; else sleep 0.05; fi
  round=$((round + 1))
done`;

export interface Reaper {
  watch(groups: Iterable<number>): void;
  /** Ends the watched groups and everything tagged, and waits for them. */
  reap(): Promise<void>;
  /** Ends only the watchdog. */
  dismiss(): void;
}

/** A watchdog process. It has its own session, so that no signal meant for Orca reaches it. */
export async function startReaper(tag: string, path = ''): Promise<Reaper> {
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'orca-reaper', tag, process.platform], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${path}`, LC_ALL: 'C' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  if (child.pid === undefined) await once(child, 'spawn');
  const exited = new Promise((resolve) => child.once('exit', resolve));
  child.unref();
  // A command may kill the watchdog; the broken pipe must not take the session with it.
  (child.stdin as Socket).unref().on('error', () => {});
  return {
    watch: (groups) => void child.stdin.write(`${[...groups].join('|') || 'none'}\n`),
    dismiss: () => void child.kill('SIGKILL'),
    async reap() {
      child.ref();
      child.stdin.end();
      await exited;
    },
  };
}
