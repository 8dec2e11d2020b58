// How to run Orca and each peer against a given endpoint, in a home of its own.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** `sendTool` wakes an idle teammate. */
export interface Team {
  command: (prompt: string) => string[];
  sendTool: string;
}

export interface Agent {
  name: string;
  readTool: string;
  edit(path: string, from: string, to: string): { name: string; arguments: object };
  /** Writes its config, and returns its environment. */
  prepare(home: string, url: string): Record<string, string>;
  command(prompt: string): string[];
  team?: Team;
}

function put(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const editFile: Agent['edit'] = (path, old_string, new_string) => ({
  name: 'edit_file',
  arguments: { path, old_string, new_string },
});

export function orcaCommand(...args: string[]): string[] {
  return [process.execPath, process.env.ORCA_BIN as string, ...args];
}

export const orca: Agent = {
  name: 'orca',
  readTool: 'read_file',
  edit: editFile,
  prepare(home, url) {
    put(
      join(home, '.orca/config.toml'),
      'max_parallel_sessions = 1000\n[budget]\nmax_steps = 5000\nmax_cost_usd = 1000\n',
    );
    return { DEEPSEEK_BASE_URL: url };
  },
  command: (prompt) => orcaCommand('exec', prompt),
  team: { command: (prompt) => orcaCommand('exec', '--team', prompt), sendTool: 'send_message' },
};

/** The peers that are installed in `folder`. pi needs Node 22 or later, which `node` names. */
export function findPeers(folder: string, node: string): Agent[] {
  const pi = join(folder, 'node_modules/.bin/pi');
  const reasonix = join(folder, `node_modules/@reasonix/cli-${process.platform}-${process.arch}/bin/reasonix`);
  const peers: Record<string, Agent> = {
    [pi]: {
      name: 'pi',
      readTool: 'read',
      edit: (path, oldText, newText) => ({ name: 'edit', arguments: { path, edits: [{ oldText, newText }] } }),
      prepare(home, baseUrl) {
        put(join(home, '.pi/agent/models.json'), JSON.stringify({ providers: { deepseek: { baseUrl } } }));
        return { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1' };
      },
      command: (prompt) => [node, pi, '--model', 'deepseek/deepseek-flash', '--print', prompt],
    },
    [reasonix]: {
      name: 'reasonix',
      readTool: 'read_file',
      edit: editFile,
      prepare(home, url) {
        put(join(home, '.reasonix/.env'), 'DEEPSEEK_API_KEY=bench\n');
        put(join(home, '.reasonix/config.toml'), reasonixConfig(url));
        return { REASONIX_TELEMETRY: '0' };
      },
      command: (prompt) => [reasonix, 'run', '--permission-mode', 'danger-full-access', prompt],
    },
  };
  return Object.entries(peers).flatMap(([path, peer]) => (existsSync(path) ? [peer] : []));
}

function reasonixConfig(url: string): string {
  return `config_version = 10
default_model = "deepseek-flash"
[desktop]
check_updates = false
telemetry = false
metrics = false
[telemetry]
cli_metrics = "off"
[[providers]]
name = "deepseek-flash"
kind = "openai"
base_url = "${url}"
model = "deepseek-v4-flash"
api_key_env = "DEEPSEEK_API_KEY"
context_window = 1000000
reasoning_protocol = "deepseek"
thinking = "enabled"
web_search = false
`;
}

/** dsh, which needs Node 22 too, if it is in `folder` with its team plugin. It runs only the team's measure. */
export function findTeamPeers(folder: string, node: string): Agent[] {
  const dsh = [node, join(folder, 'node_modules/@deepseek-ai/dsh/lib/bin.js'), '--profile', 'headless'];
  const teamPlugin = (name: string): string =>
    join(folder, `node_modules/@deepseek-ai/dsh-experimental-${name}/lib/index.js`);
  const agent = {
    name: 'dsh',
    prepare(home, url) {
      // The team's tools take the place of these, as in dsh's own example.
      const patches = [
        ...['control', 'list-agents', 'report'].map((id) => ({ id: `tool-subagent-${id}`, disabled: true })),
        { insert: ['agent-team', 'tool-agent-team'].map((id) => ({ id, name: teamPlugin(id) })) },
      ];
      put(join(home, '.dsh/profiles/headless/cordis.patch.yml'), JSON.stringify(patches));
      return { DEEPSEEK_BASE_URL: url };
    },
    team: { command: (prompt) => [...dsh, prompt], sendTool: 'followup_task' },
  } satisfies Partial<Agent>;
  return existsSync(teamPlugin('agent-team')) ? [agent as unknown as Agent] : [];
}
