import { orcaHome, projectRoot, setTrust, workingFolder } from '@orca/runtime';
import { trustProject } from '@orca/runtime/upkeep';
import { cwdOf } from '../options.ts';
import { say, warn } from '../output/terminal.ts';

export async function trust(options: { cwd?: string; revoke?: boolean }): Promise<void> {
  const cwd = await workingFolder(cwdOf(options));
  const [home, root] = [orcaHome(process.env), projectRoot(cwd, process.env)];
  if (options.revoke) {
    await setTrust(home, root, false);
    return say(`${root} is no longer trusted.`);
  }
  const { trusted, widened, warnings, unsupported } = await trustProject(home, root, process.env, cwd);
  say(`${root} is trusted: its .orca/config.toml may now set the mode and rules, and name commands to run.`);
  if (widened.length > 0) say('\nIt now allows the following. Anything more will need trust again:');
  for (const change of widened) say(`  ${change.replaceAll('\n', '\n    ')}`);
  if (trusted.length > 0) say('\nThese will run outside the sandbox, for as long as they stay as they are now:');
  const isUpdate = trusted.some(({ isNew }) => !isNew);
  for (const [index, { file, description, isNew }] of trusted.entries()) {
    if (file !== trusted[index - 1]?.file) say(file, 'bold');
    say(`  ${isUpdate && isNew ? '(new) ' : ''}${description.replaceAll('\n', '\n    ')}`);
  }
  if (trusted.length > 0) say('\n`orca trust --revoke` takes this back.', 'dim');
  for (const each of unsupported) say(`Not used by Orca: ${each}`, 'dim');
  for (const warning of warnings) warn(warning);
}
