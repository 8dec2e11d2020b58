// The reference pages under docs/reference. A test holds them to this; `npm run docs` rewrites them.
import { EXIT_CODES } from '@orca/protocol';
import { payloadSchemas, settingKeys } from '@orca/runtime/upkeep';
import type { Command } from 'commander';
import * as z from 'zod';
import { createProgram } from '../program.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const GENERATED = '<!-- Generated from the code by `npm run docs`. -->';

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n');
}

function page(...blocks: string[]): string {
  return `${[GENERATED, ...blocks].filter(Boolean).join('\n\n')}\n`;
}

function flagRows({ options }: Command): string[][] {
  return options
    .filter(({ hidden }) => !hidden)
    .map(({ flags, description, argChoices, defaultValue }) => [
      `\`${flags}\``,
      description +
        (defaultValue === undefined ? '' : ` (default: ${defaultValue})`) +
        (argChoices ? `; one of ${argChoices.join(', ')}` : ''),
    ]);
}

export function commandsPage(): string {
  const program = createProgram();
  const shared = flagRows(program).filter(([flag]) => !flag?.includes('--version'));
  const isShared = (row: string[]): boolean => shared.some((each) => each.join() === row.join());

  function section(command: Command, parent: string): string[] {
    const name = `${parent} ${command.name()}`;
    if (command.commands.length) return command.commands.flatMap((child) => section(child, name));
    const rows = flagRows(command);
    const inherited = rows.filter(isShared).map(([flag = '']) => `${flag.split(' ')[0]?.replace(/`$/, '')}\``);
    const all = inherited.length >= shared.length - 1;
    const own = [
      ...command.registeredArguments
        .filter(({ description }) => description)
        .map((each) => [`\`${each.name()}\``, each.description]),
      ...(all ? rows.filter((row) => !isShared(row)) : rows),
    ];
    const takes = all
      ? ` Takes the [session flags](#session-flags)${inherited.length < shared.length ? ', except `--cwd`' : ''}.`
      : '';
    const description = command.description().replace(/^./, (first) => first.toUpperCase());
    return [
      `## \`${name}${command
        .usage()
        .replace(/ ?\[options\]/, '')
        .replace(/^(?=\S)/, ' ')}\``,
      `${description}.${takes}`,
      own.length ? table(['Argument', 'Meaning'], own) : '',
    ];
  }

  return page(
    '# Commands',
    '`orca [prompt...]` opens the TUI on a new session. An id may be any unique prefix, or `last`. Results go to stdout; progress and warnings go to stderr.',
    '## Session flags',
    'A session remembers these, so a resume needs only those that change.',
    table(['Flag', 'Meaning'], shared),
    '## Exit codes',
    table(
      ['Status', 'Code'],
      Object.entries(EXIT_CODES).map(([status, code]) => [`\`${status}\``, String(code)]),
    ),
    ...program.commands
      .filter((command) => !command.name().startsWith('_'))
      .flatMap((command) => section(command, 'orca')),
  );
}

export function settingsPage(): string {
  const keys = settingKeys().filter(({ description }) => description);
  return page(
    '# Settings',
    "Flags win over the environment, which wins over a trusted project's `.orca/config.toml`, which wins over `$ORCA_HOME/config.toml`. No file is needed, and one may hold 1 MiB. Rules, servers, hosts, checks and lists of paths from both files add up. A file that does not parse stops the command. An unknown key is a warning, or an error if it may be a misspelt restriction.",
    '## Environment',
    table(
      ['Variable', 'Meaning'],
      [
        ['`ORCA_API_KEY`, else `DEEPSEEK_API_KEY`', '`api_key`'],
        ['`ORCA_BASE_URL`, else `DEEPSEEK_BASE_URL`', '`base_url`'],
        ['`ORCA_MODEL`, `ORCA_MODE`, `ORCA_PROFILE`', '`model`, `mode`, `profile`'],
        ['`ORCA_HOME`', 'Default: `~/.orca`. Orca writes only under its `runtime/` folder.'],
        ['`HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY`, `NO_PROXY`', 'The proxy for requests to the endpoint.'],
        ['`NO_COLOR`', 'Turns colour off.'],
        ['`ORCA_STATELY_URL`', 'The page that `orca inspect --stately` frames.'],
        ['`ORCA_DEBUG`', 'Prints a stack trace with an error.'],
      ],
    ),
    '## config.toml',
    '`budget.max_steps` is `max_steps` under `[budget]`. `permissions.rules` and `mcp_servers` are lists, written `[[permissions.rules]]` and `[[mcp_servers]]`.',
    table(
      ['Key', 'Default', 'Meaning'],
      keys.map((key) => [
        `\`${key.name}\``,
        key.default === undefined ? '' : `\`${JSON.stringify(key.default)}\``,
        key.description ?? '',
      ]),
    ),
  );
}

function typeOf(schema: Schema): string {
  const { type, properties, required = [], anyOf, items, prefixItems } = schema;
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (anyOf) return anyOf.map(typeOf).join(' | ');
  if (prefixItems) return `[${prefixItems.map((item) => typeOf(item as Schema)).join(', ')}]`;
  if (items) return `${typeOf(items as Schema)}[]`;
  if (!properties) return [type].flat().join(' | ');
  const fields = Object.entries(properties).map(
    ([name, field]) => `${name}${required.includes(name) ? '' : '?'}: ${typeOf(field as Schema)}`,
  );
  return `{ ${fields.join(', ')} }`;
}

export function eventsPage(): string {
  const sections = Object.entries(payloadSchemas).flatMap(([type, payload]) => {
    const { description = '', properties = {}, required = [] } = z.toJSONSchema(payload);
    const fields = Object.entries(properties).map(
      ([name, field]) => `- \`${name}${required.includes(name) ? '' : '?'}: ${typeOf(field as Schema)}\``,
    );
    return [`## \`${type}\``, description, fields.join('\n')];
  });
  return page(
    '# Events',
    '`orca exec --output-format jsonl` and `orca logs --json` print one object a line: `{ version: "1", session_id, seq, timestamp_ms, type, payload }`. `seq` only rises. Events are the records of the journal, except those marked live only. Later releases may add types and fields, so skip what you do not know.',
    ...sections,
  );
}
