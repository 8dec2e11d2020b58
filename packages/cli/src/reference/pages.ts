// The reference pages under docs/reference. A test holds them to this; `npm run docs` rewrites them.
import { payloadSchemas, settingKeys } from '@orca/runtime/upkeep';
import type { Command } from 'commander';
import * as z from 'zod';
import { createProgram } from '../program.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const GENERATED = '<!-- Generated from the code by `npm run docs`. -->';
const LONG_TYPE_CHARS = 80;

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
  const all = flagRows(program).filter(([flag]) => !flag?.includes('--version'));
  const isIn = (rows: string[][], row: string[]): boolean => rows.some((each) => each.join() === row.join());
  const forTui = all.filter((row) => !program.commands.some((command) => isIn(flagRows(command), row)));
  const shared = all.filter((row) => !forTui.includes(row));
  const isShared = (row: string[]): boolean => isIn(shared, row);

  /** Names those that a command takes, or those that it lacks, whichever are fewer. */
  function sessionFlags(taken: string[][]): string {
    const names = (rows: string[][]): string => rows.map(([flag = '']) => flag.replace(/ .*/, '`')).join(', ');
    const lacked = shared.filter((row) => !isIn(taken, row));
    if (taken.length <= lacked.length) return names(taken);
    return `the [session flags](#session-flags)${lacked.length > 0 ? `, except ${names(lacked)}` : ''}`;
  }

  function section(command: Command, parent: string): string[] {
    const name = `${parent} ${command.name()}`;
    if (command.commands.length) return command.commands.flatMap((child) => section(child, name));
    const rows = flagRows(command);
    const inherited = rows.filter(isShared);
    const own = [
      ...command.registeredArguments
        .filter(({ description }) => description)
        .map((each) => [`\`${each.name()}\``, each.description]),
      ...rows.filter((row) => !isShared(row)),
    ];
    const takes = inherited.length > 0 ? ` Takes ${sessionFlags(inherited)}.` : '';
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
    'An id may be any unique prefix, or `last`. Results go to stdout; progress and warnings go to stderr. See also [the exit codes](../scripts.md).',
    '## `orca [prompt...]`',
    'Open the TUI on a new session. Takes the session flags.',
    table(['Argument', 'Meaning'], forTui),
    '## Session flags',
    'A session remembers these, so a resume needs only those that change.',
    table(['Flag', 'Meaning'], shared),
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
  const { type, properties, required = [], oneOf, anyOf = oneOf, items, prefixItems } = schema;
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (anyOf) return anyOf.map(typeOf).join(' | ');
  if (prefixItems) return `[${prefixItems.map((item) => typeOf(item as Schema)).join(', ')}]`;
  if (items) return typeOf(items as Schema).replace(/^(?!\{).* \| .*/, '($&)') + '[]';
  if (!properties) return [type ?? 'unknown'].flat().join(' | ');
  const fields = Object.entries(properties).map(
    ([name, field]) => `${name}${required.includes(name) ? '' : '?'}: ${typeOf(field as Schema)}`,
  );
  return `{ ${fields.join(', ')} }`;
}

export function eventsPage(): string {
  const firstIn = new Map<string, string>();
  /** A long type is written out once, and afterwards named by the event that has it. */
  function once(text: string, type: string, name: string): string {
    if (firstIn.has(text)) return `as ${firstIn.get(text)}`;
    if (text.length > LONG_TYPE_CHARS) firstIn.set(text, `${type}.${name}`);
    return text;
  }
  const sections = Object.entries(payloadSchemas).flatMap(([type, payload]) => {
    const { description = '', properties = {}, required = [] } = z.toJSONSchema(payload);
    const fields = Object.entries(properties).map(
      ([name, field]) =>
        `- \`${name}${required.includes(name) ? '' : '?'}: ${once(typeOf(field as Schema), type, name)}\``,
    );
    return [`## \`${type}\``, description, fields.join('\n')];
  });
  return page(
    '# Events',
    '`orca exec --output-format jsonl` and `orca logs --json` print one object a line: `{ version: "1", session_id, seq, timestamp_ms, type, payload }`. `seq` only rises. Events are the records of the journal, except those marked live only. Later releases may add types and fields, so skip what you do not know.',
    ...sections,
  );
}
