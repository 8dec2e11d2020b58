import type { Tool } from '../tool.ts';
import { aliasTable, fold, only } from './words.ts';

/** What other agents call the same tool. `create_file` and `append_file` are absent: they promise not to overwrite. */
const SYNONYMS = aliasTable({
  bash: 'shell terminal exec run_command execute_command execute_bash exec_command shell_command run_shell_command run_terminal_cmd run_in_terminal',
  read_file: 'read view view_file file_read read_text_file',
  write_file: 'write write_to_file file_write',
  edit_file: 'edit file_edit str_replace replace search_replace replace_in_file',
  glob: 'find find_files glob_file_search ls list_dir list_directory list_files',
  grep: 'rg ripgrep grep_search grep_files search_files search_file_content',
  await_job: 'bash_output job_output wait_job wait_for_job',
  stop_job: 'kill_bash kill_shell kill_job job_kill cancel_job',
  update_plan: 'todo_write write_todos update_todos update_todo_list',
  ask_user: 'ask_question ask_user_question ask_followup_question',
  delegate_task: 'task delegate subagent',
  spawn_teammate: 'spawn_agent create_teammate add_teammate',
  send_message: 'followup_task message_agent send_input',
  list_agents: 'list_teammates list_members',
  wait_agent: 'wait_agents wait_teammate wait_for_agent wait_for_message',
  interrupt_agent: 'interrupt_teammate stop_agent',
  team_task_create: 'task_create create_task',
  team_task_list: 'task_list list_tasks',
  team_task_get: 'task_get get_task',
  team_task_update: 'task_update update_task',
  search_web: 'web_search',
  fetch_page: 'web_fetch fetch_url fetch_webpage',
  use_skill: 'skill load_skill activate_skill',
});
const NAMESPACE = /^(?:functions?|tools?|default_api)[.:]/i;
const MAX_NAME = 256;

export function findTool(name: string, tools: ReadonlyMap<string, Tool>): Tool | undefined {
  const exact = tools.get(name);
  if (exact || name.length > MAX_NAME) return exact;
  const wanted = fold(name.trim().replace(NAMESPACE, ''));
  const spellings = [...tools.values()].filter((tool) => fold(tool.name) === wanted);
  if (spellings.length > 0) return only(spellings);
  // A server's own tool of that name is as likely to be meant as ours.
  if (lookalikes(wanted, tools).length > 0) return undefined;
  const synonym = SYNONYMS.get(wanted)?.[0];
  return synonym ? tools.get(synonym) : undefined;
}

/** Tools with this name behind a server's prefix. They are suggested, never run. */
export function lookalikes(name: string, tools: ReadonlyMap<string, Tool>): string[] {
  const wanted = fold(name.slice(0, MAX_NAME));
  return [...tools.keys()].filter((full) => full.includes('__') && fold(full.split('__').at(-1) ?? '') === wanted);
}

/** A name that the API accepts in history, and that is no real tool's. */
export function replayableName(name: string, tools: ReadonlyMap<string, Tool>): string {
  const safe = name.slice(0, 64).replace(/[^\w-]/g, '_');
  return safe && !tools.has(safe) ? safe : 'unknown_tool';
}
