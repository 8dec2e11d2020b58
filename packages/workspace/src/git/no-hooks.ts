// A git hook may run a script of the project's, and so one that the model wrote. Orca's own git runs none.
import { type Environment, shellQuote } from '@orca/base';
import { gitVersion } from './version.ts';

/** Those of githooks(5) that a command on this machine can set off, unless it sends mail or talks to Perforce. */
const EVENTS = (
  'applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg ' +
  'post-commit pre-rebase post-checkout post-merge pre-push reference-transaction pre-auto-gc post-rewrite ' +
  'post-index-change'
).split(' ');
/** These change neither an index nor a ref, so no event comes of them. */
const EVENTLESS =
  /^(version|config|rev-(parse|list)|cat-file|ls-(files|tree|remote)|hash-object|(diff|merge|commit|mk)-?tree|merge-base|for-each-ref|log|check-(ignore|attr)|(un)?pack-objects|index-pack)$/;

/**
 * As `GIT_CONFIG_PARAMETERS`, which is how git hands `-c` on to its own children. `core.hooksPath` stops the hooks
 * that are files, and `hook.EVENT.enabled` those that a config defines.
 */
export const NO_HOOKS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false']
  .concat(EVENTS.map((event) => `hook.${event}.enabled=false`))
  .map((setting) => `'${setting}'`)
  .join(' ');

/**
 * Git 2.54 has hooks in its config but no switch for a whole event, so there each is also turned off by its name.
 * `ask` runs git where the subcommand will run.
 */
export async function withoutHooks(
  subcommand: string,
  env: Environment,
  ask: (...args: string[]) => Promise<string>,
): Promise<string> {
  if (EVENTLESS.test(subcommand)) return NO_HOOKS;
  // A git that was interrupted before it told its version may be that one.
  if ((await gitVersion(env))?.startsWith('2.54.') === false) return NO_HOOKS;
  const keys = (await ask('config', '--list', '-z', '--name-only')).split('\0');
  const names = keys.flatMap((key) => /^hook\.(.*)\.event$/s.exec(key)?.[1] ?? []);
  return NO_HOOKS + names.map((name) => ` ${shellQuote(`hook.${name}.enabled`)}='false'`).join('');
}
