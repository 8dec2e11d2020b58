import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { shellQuote } from '@orca/base';
import type { Tripwire } from '../sandbox/tripwire.ts';

/*
 * A line of input lists the process groups to end, or gives the sandbox's tripwire. When the input closes, whether by
 * request or because this process died, it terminates those groups, waits about a second, and kills what is left. It
 * also finds processes that left their group, by the tag ($1) in their environment, and on Linux ($2) by their session.
 * Last, it does what `checkTripwire` would have done, had Orca lived.
 */
const SCRIPT = String.raw`
tag=$1
system=$2
newline='
'
while read -r kind line; do if [ "$kind" = wire ]; then wire=$line; else groups=$line; fi; done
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
done
eval "set -- $wire"
while [ $# -gt 0 ]; do
  if [ -n "$2" ]; then [ "$(readlink "$1")" != "$2" ]; else [ -e "$1" ] || [ -L "$1" ]; fi &&
    folder=$(dirname "$1") && [ "$(cd -P "$folder" && pwd -P)" = "$folder" ] && {
      mv "$1" "$1.blocked-$(od -An -N4 -tx1 /dev/urandom | tr -d ' ')"
      [ -z "$2" ] || ln -s -- "$2" "$1"
    }
  shift 2
done`;

export interface Reaper {
  watch(groups: Iterable<number>): void;
  /** Undefined once no confined process is left. */
  guard(wire: Tripwire | undefined): void;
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
    watch: (groups) => void child.stdin.write(`groups ${[...groups].join('|') || 'none'}\n`),
    guard(wire) {
      const words = [...(wire ?? [])].flatMap(([path, link = '']) => [path, link].map(shellQuote));
      child.stdin.write(`wire ${words.join(' ').replaceAll('\n', `'"$newline"'`)}\n`);
    },
    dismiss: () => void child.kill('SIGKILL'),
    async reap() {
      child.ref();
      child.stdin.end();
      await exited;
    },
  };
}
