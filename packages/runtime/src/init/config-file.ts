// Adds to a project's config file, and leaves every other byte of it as it was.
import { existsSync, lstatSync } from 'node:fs';
import { mkdir, readFile, realpath, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ifMissing, OrcaError } from '@orca/base';
import { draftBeside, replaceFile } from '@orca/base/files';
import type { Verifier } from '@orca/protocol';
import { detectCodec } from '@orca/tools';
import { parse, stringify } from 'smol-toml';
import { checkLayer } from '../config/check.ts';

interface Additions {
  /** Replaces the file's own. */
  verifier?: Verifier;
  network: string[];
}

interface Content {
  verifier?: Verifier;
  sandbox?: { network?: string[] };
}

const STRING = /"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\])*"|'[^']*'/.source;

const quote = (value: string): string => stringify({ value }).slice('value = '.length).trim();

/** Unknown keys are left out, and known ones are spelt as Orca spells them. */
function contentOf(text: string): Content | undefined {
  try {
    return structuredClone(checkLayer('', parse(text.replace(/^\ufeff/, '')), []));
  } catch {
    return undefined;
  }
}

/** The text once for each match, with that match replaced. */
function* replacements(text: string, pattern: RegExp, replace: (match: RegExpExecArray) => string): Generator<string> {
  for (const match of text.matchAll(pattern)) {
    yield text.slice(0, match.index) + replace(match) + text.slice(match.index + match[0].length);
  }
}

/** A pattern may match in a comment or a string. The parser says which edit means what was wanted. */
function pick(edits: string[], wanted: Content): string | undefined {
  return edits.find((text) => isDeepStrictEqual(contentOf(text), wanted));
}

/** Undefined if the text is laid out in some way that this cannot edit safely. */
export function withAdditions(original: string, { verifier, network }: Additions): string | undefined {
  const eol = original.includes('\r\n') ? '\r\n' : '\n';
  const atTop = (text: string, line: string): string =>
    text.replace(/^\ufeff?(#:schema.*\r?\n)?/, (start) => start + line + eol);
  let text: string | undefined = original;
  if (verifier !== undefined) {
    const assignment = new RegExp(`(verifier["']?\\s*=\\s*)(?:${STRING}|\\[(?:${STRING}|[\\s,])*\\])`, 'gi');
    const value = Array.isArray(verifier) ? `[${verifier.map(quote).join(', ')}]` : quote(verifier);
    const replaced = replacements(text, assignment, ([, key]) => key + value);
    text = pick([...replaced, atTop(text, `verifier = ${value}`)], { ...contentOf(text), verifier });
  }
  if (text === undefined || network.length === 0) return text;

  const before = contentOf(text);
  const hosts = network.map(quote).join(', ');
  const line = `network = [${hosts}]`;
  const gap = text === '' ? '' : text.endsWith('\n') ? eol : eol + eol;
  const edits = [
    ...replacements(
      text,
      /network["']?\s*=\s*\[(?=\s*(\])?)/gi,
      ([start, empty]) => start + hosts + (empty ? '' : ', '),
    ),
    ...replacements(text, /\[\s*["']?sandbox["']?\s*\].*/gi, ([header]) => header + eol + line),
    ...replacements(
      text,
      /sandbox["']?\s*=\s*\{(?=\s*(\})?)/gi,
      ([start, empty]) => `${start} ${line}${empty ? ' ' : ','}`,
    ),
    `${text}${gap}[sandbox]${eol}# Commands reach these unasked, and can send them data.${eol}${line}${eol}`,
    atTop(text, `sandbox.${line}`),
  ];
  const all = [...network, ...(before?.sandbox?.network ?? [])];
  return pick(edits, { ...before, sandbox: { ...before?.sandbox, network: all } });
}

/** Where the file really is. A link in a stranger's project must not lead the write out of it. */
async function targetOf(root: string): Promise<string> {
  let target = root;
  for (const name of ['.orca', 'config.toml']) {
    const path = join(target, name);
    const there = lstatSync(path, { throwIfNoEntry: false });
    target = there && existsSync(path) ? await realpath(path) : path;
    if (there?.isSymbolicLink() && (target === path || !target.startsWith(`${root}/`))) {
      throw new OrcaError(`${path} is a link that leads out of the project, or nowhere. Add the settings by hand.`);
    }
  }
  return target;
}

export async function addToConfig(root: string, additions: Additions): Promise<void> {
  const path = await targetOf(root);
  await mkdir(dirname(path), { recursive: true });
  const bytes = (await readFile(path).catch(ifMissing)) ?? Buffer.alloc(0);
  const codec = await detectCodec(bytes);
  const original = codec?.decode(bytes) ?? '';
  const text = codec?.encode(original).equals(bytes) ? withAdditions(original, additions) : undefined;
  if (!codec || text === undefined || codec.decode(codec.encode(text)) !== text) {
    throw new OrcaError(`${path} cannot be edited without changing the rest of it. Add the settings by hand.`);
  }
  const mode = (await stat(path).catch(ifMissing))?.mode;
  await replaceFile(path, draftBeside(path), (draft) => writeFile(draft, codec.encode(text), { flag: 'wx', mode }));
}
