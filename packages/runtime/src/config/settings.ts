import { isThisMachine } from '@orca/base';
import { EFFORTS, MODES, TOOLSETS } from '@orca/protocol';
import { DEFAULT_BASE_URL, DEFAULT_CONTEXT_WINDOW, DEFAULT_MODEL } from '@orca/provider';
import * as z from 'zod';
import type { Secrets } from '../secrets/secrets.ts';

/** Node's timers overflow past about 24 days. */
const seconds = z.number().positive().max(2_000_000);
const count = z.int().positive();
const text = z.string().trim().min(1);

function choice<const Values extends readonly [string, ...string[]]>(
  values: Values,
): z.ZodPipe<z.ZodString, z.ZodEnum<{ [Value in Values[number]]: Value }>> {
  return z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(values) as never) as never;
}

const baseUrl = text.refine((value) => {
  const url = URL.parse(value);
  return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}, 'expected an http:// or https:// URL without a user name or password');

const host = text
  .max(300)
  .toLowerCase()
  .refine(
    (value) =>
      /^((\*\.)?[\p{L}\p{N}_.-]+|\[[\da-f:.]+\])(:[1-9]\d*)?$/u.test(value) &&
      URL.canParse(`http://${value.replace('*.', '')}`),
    'expected a host with no scheme or path, such as "example.com", "*.example.com" or "127.0.0.1:5432"',
  )
  .refine((value) => !/^(localhost|127[\d.]+|\[::1\])$/.test(value), 'expected a port, as in "127.0.0.1:5432"');

const rates = z.strictObject({
  cache_hit: z.number().min(0),
  cache_miss: z.number().min(0),
  output: z.number().min(0),
});

const variables = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

export const mcpServerSchema = z
  .strictObject({
    name: text
      .max(200)
      .describe('Its tools are named `mcp__NAME__TOOL`. A later server replaces one of the same name.'),
    command: text.optional().describe('The program of a stdio server. It runs outside the sandbox.'),
    args: z.array(z.string()).default([]).describe("The program's arguments."),
    cwd: text.optional().describe("The folder that it runs in, from the project's root. Default: the working folder."),
    env: variables.default({}).describe("Variables for the program. `${VAR}` is filled in from the session's."),
    url: text.optional().describe('The address of a streamable HTTP server. `${VAR}` is filled in.'),
    headers: variables.default({}).describe('Sent with each HTTP request. `${VAR}` is filled in.'),
    headers_command: text.optional().describe('A shell command that prints more headers, as a JSON object.'),
    oauth: z
      .strictObject({
        client_id: text.optional().describe('A client that you registered, or the URL of its metadata.'),
        client_secret: text.optional().describe("That client's secret. `${VAR}` is filled in."),
        scope: text.optional().describe('Scopes to ask for besides those that the server demands.'),
        scopes: text.optional().describe('The only scopes to ask for, whatever the server demands.'),
        callback_port: z.int().min(1).max(65_535).optional().describe('The port that the browser returns to.'),
        metadata_url: text
          .refine(
            (url) => url.startsWith('https://') || isThisMachine(URL.parse(url)?.hostname ?? ''),
            'expected an https:// URL',
          )
          .optional()
          .describe("The authorization server's metadata, where the server does not lead to it."),
        callback_host: choice(['127.0.0.1', 'localhost'])
          .optional()
          .describe('Its host, as registered. Default: `127.0.0.1`.'),
      })
      .optional()
      .describe('For `orca mcp login`, where the server does not register clients by itself.'),
    tools: z.array(text).optional().describe('The tools to offer; `*` matches any run of characters. Default: all.'),
    share: choice(['session', 'folder', 'project'])
      .default('folder')
      .describe('Who uses one copy: a `session`, all in one `folder`, or a `project` and all its worktrees.'),
    start_timeout_seconds: seconds.default(30).describe('How long it may take to start and list its tools.'),
    call_timeout_seconds: seconds.default(300).describe('How long one call may take.'),
    keep_alive_seconds: seconds.default(600).describe('How long it may go unused before it is stopped.'),
  })
  .refine(({ command, url }) => !command !== !url, 'expected either command or url');

const extraBody = z
  .record(z.string(), z.unknown())
  .refine(
    (body) => !['model', 'messages', 'tools', 'stream', 'max_tokens'].some((name) => name in body),
    'expected none of model, messages, tools, stream and max_tokens, which Orca sets',
  );

const profile = z.strictObject({
  base_url: baseUrl.optional(),
  api_key: text.optional(),
  api_key_env: text.regex(/^[a-z_]\w{0,99}$/i, "expected a variable's name, not the key itself").optional(),
  model: text.optional(),
  fallback_model: text.optional(),
  reasoning_effort: choice(EFFORTS).optional(),
  max_tokens: count.optional(),
  context_window: count.min(4096).optional(),
  first_token_timeout_seconds: seconds.optional(),
  idle_timeout_seconds: seconds.optional(),
  extra_body: extraBody.optional(),
});

export const settingsSchema = z.strictObject({
  api_key: text.optional().describe('The key. Never read from a project file.'),
  base_url: baseUrl.default(DEFAULT_BASE_URL).describe('The endpoint. Never read from a project file.'),
  model: text.default(DEFAULT_MODEL).describe('`deepseek-flash`, `deepseek-v4-pro`, or any name the endpoint knows.'),
  profile: text.optional().describe('The default for `--profile`. Never read from a project file.'),
  profiles: z
    .record(z.string(), profile)
    .default({})
    .describe(
      '`[profiles.NAME]`: a host, its key and its model; see [Hosts](../hosts.md). Never read from a project file.',
    ),
  extra_body: extraBody.optional().describe('More parameters for every request. Never read from a project file.'),
  fallback_model: text.optional().describe('Taken up for the rest of the session when the model stays at capacity.'),
  reasoning_effort: choice(EFFORTS).default('high').describe('`low`, `high` or `max`.'),
  mode: choice(MODES).default('auto-edit').describe('`suggest`, `auto-edit`, `full-auto` or `plan`.'),
  toolset: choice(TOOLSETS).default('standard').describe('`standard`, or `shell` for `bash` and its jobs alone.'),
  team: z.boolean().default(false).describe('The default for `--team`.'),
  max_tokens: count.default(128_000).describe("One reply's output cap; lowered to an eighth of the window."),
  context_window: count
    .min(4096)
    .default(DEFAULT_CONTEXT_WINDOW)
    .describe('In tokens; corrected by an overflow error.'),
  strict_tools: choice(['auto', 'off', 'allowlist', 'all'])
    .default('auto')
    .describe('`auto`, `off`, `allowlist` or `all`.'),
  first_token_timeout_seconds: seconds.default(900).describe('How long a request may queue.'),
  idle_timeout_seconds: seconds.default(120).describe('How long a reply may fall silent.'),
  max_retries: z.int().min(0).default(8).describe('Retries of one request after a passing failure.'),
  checks: z.array(text).default([]).describe('More commands that count as evidence, as tests, builds and lints do.'),
  protected: z
    .array(text)
    .default([])
    .describe("Paths whose change is named as a caution. They are matched as a deny rule's are."),
  verifier: z
    .union([text, z.array(text).min(1).max(100)], 'expected a command, or a list of up to 100')
    .optional()
    .describe('The default for `--verifier`, except in plan mode. Each command of a list is judged by itself.'),
  verifier_reports: z
    .array(text)
    .max(100)
    .default([])
    .describe('Patterns for the JUnit XML that the verifier writes, where Orca cannot find it.'),
  ratchet: z.boolean().default(false).describe('The default for `--ratchet`.'),
  install: text
    .optional()
    .describe("Installs a tree's dependencies in a clean room. Default: chosen from its lockfile."),
  notify: text
    .optional()
    .describe(
      'A command that gets one JSON event on stdin when a turn or a batch ends, or needs you. It has 10 seconds.',
    ),
  max_parallel_verifiers: count
    .max(4096)
    .optional()
    .describe(
      'Verifiers that run at once on this machine; more wait their turn. Default: the number of cores, and one of those with the network or no sandbox.',
    ),
  verifier_timeout_seconds: seconds.default(1800).describe('How long one run of `--verifier` may take.'),
  max_parallel_sessions: count
    .default(32)
    .describe('Background sessions at work at once; more wait their turn. Never read from a project file.'),
  memory: z.boolean().default(true).describe("`false` takes away `remember`, and the project's memory is not read."),
  web_tools: choice(['auto', 'on', 'off'])
    .default('auto')
    .describe("`search_web` and `fetch_page`. `auto` offers them on DeepSeek's own endpoint."),
  web_call_usd: z.number().min(0).default(0.00075).describe('The price of one search or fetch.'),
  budget: z
    .strictObject({
      max_steps: count.default(200).describe('Model requests in a turn.'),
      max_tool_calls: count.optional().describe('Calls in a turn.'),
      max_tokens_total: count.optional().describe('Input and output tokens in a turn, cache hits included.'),
      max_cost_usd: z.number().positive().default(5).describe('Cost of a turn.'),
      max_wall_time_secs: seconds.optional().describe('Length of a turn, less time spent queued or waiting for you.'),
    })
    .prefault({}),
  permissions: z
    .strictObject({
      rules: z
        .array(
          z.strictObject({
            tool: text.describe("A tool's name; `*` matches any run of characters."),
            // A no-break space pasted from a web page would make a deny rule match nothing.
            pattern: text
              .overwrite((value) => value.replaceAll('\u00a0', ' '))
              .default('*')
              .describe('The command, path or URL that the rule is about.'),
            decision: choice(['allow', 'ask', 'deny']).describe('`allow`, `ask` or `deny`.'),
          }),
        )
        .default([]),
    })
    .prefault({}),
  sandbox: z
    .strictObject({
      writable: z.array(text).default([]).describe('More folders that commands and file tools may write.'),
      hidden: z.array(text).default([]).describe('More folders and files that they may not read.'),
      network: z
        .array(host)
        .max(200)
        .default([])
        .describe(
          "Hosts that commands reach without asking, and can send data to: `example.com`, `*.example.com`, or with a port. A loopback port is forwarded as plain TCP. A project's list adds to yours.",
        ),
    })
    .prefault({}),
  worktree: z
    .strictObject({
      view: choice(['auto', 'off'])
        .default('auto')
        .describe("`auto` shows a new session its files at the project's own path, and overlays caches. `off` copies."),
      copy: z
        .array(text)
        .default(['node_modules'])
        .describe('Ignored files and folders that a new worktree must have, at any depth, even if large or secret.'),
      setup: text.optional().describe('A command to run once in a new worktree, outside the sandbox.'),
    })
    .prefault({}),
  remote: z
    .strictObject({
      temporal: text
        .regex(/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, 'expected a host and a port, such as "127.0.0.1:7233"')
        .optional()
        .describe(
          'The Temporal server of [a pool of workers](../remote.md). `[remote]` is never read from a project file.',
        ),
      git: text.optional().describe("The pool's bare repository: a path, or a URL that git can push to."),
      namespace: text.default('default').describe("The server's namespace."),
      queue: text.default('orca').describe('The task queue. Pools that share a server each have their own.'),
      api_key_env: text
        .regex(/^[a-z_]\w{0,99}$/i, "expected a variable's name, not the key itself")
        .optional()
        .describe("The variable that holds the server's API key."),
      tls: z.boolean().optional().describe('Default: on if there is an API key or a TLS file.'),
      tls_ca: text.optional().describe("The file with the authority that signed the server's certificate."),
      tls_cert: text.optional().describe("The file with this machine's certificate, for mutual TLS."),
      tls_key: text.optional().describe("The file with that certificate's key."),
      takeover_seconds: seconds
        .min(5)
        .default(30)
        .describe('How long a worker may be silent before another takes its turn.'),
    })
    .prefault({}),
  mcp_servers: z.array(mcpServerSchema).default([]).describe('MCP servers, whose tools are offered to the model.'),
  prices: z
    .record(z.string(), z.strictObject({ peak: rates, off_peak: rates.optional() }))
    .default({})
    .describe(
      'USD per million tokens by model: `peak` and `off_peak`, each `{ cache_hit, cache_miss, output }`. `"*"` is any model with no price.',
    ),
});

export type Settings = z.output<typeof settingsSchema> & {
  /** Every API key, in use or not, and the other secrets of the user and the project. */
  keys?: Secrets;
  /** Variables that Claude Code's settings keep from sandboxed commands. */
  hiddenVariables?: string[];
};
export type McpServerInput = z.input<typeof mcpServerSchema>;
export type Limits = Settings['budget'];
export type PermissionRule = Settings['permissions']['rules'][number];
