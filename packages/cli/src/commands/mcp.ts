import { plural } from '@orca/base';
import { loadSettings } from '@orca/runtime';
import { logInToMcp, logOutOfMcp } from '@orca/runtime/upkeep';
import { openBrowser } from '../browser.ts';
import { cwdOf } from '../options.ts';
import { notify, say } from '../output/terminal.ts';

export async function login(name: string, options: { cwd?: string; open: boolean }): Promise<void> {
  const { env } = process;
  const { settings } = await loadSettings({ cwd: cwdOf(options), env, flags: {} });
  const tools = await logInToMcp(settings, name, env, (url) => {
    notify(`To log in to ${name}, open this page:`);
    say(url);
    if (options.open) openBrowser(url);
  });
  notify(`Logged in to ${name}, which has ${plural(tools, 'tool')}.`);
}

export async function logout(name: string, options: { cwd?: string }): Promise<void> {
  const { env } = process;
  await logOutOfMcp((await loadSettings({ cwd: cwdOf(options), env, flags: {} })).settings, name, env);
  notify(`No login is stored for ${name} now.`);
}
