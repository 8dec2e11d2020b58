import type { FileHandle } from 'node:fs/promises';
import { plural } from '@orca/base';
import { sha256 } from '@orca/base/files';
import * as z from 'zod';
import { type Details, type Envelope, failure, success } from '../envelope.ts';
import { clip } from '../text/clip.ts';
import { BOM, detectCodec, UTF8 } from '../text/encoding.ts';
import { defineTool, type LineRange, type ToolContext } from '../tool.ts';
import { LINE_CUT } from './artefacts.ts';
import { MAX_FILE_BYTES, readBytes, withFile } from './disk.ts';
import { fileLines } from './lines.ts';
import { filePath, onHost, resolveRealPath } from './paths.ts';
import { refuseTwin } from './twin.ts';
import { unseenLines, without } from './unseen.ts';

const MAX_LINES = 2000;
const MAX_LINE_LENGTH = 4000;
const CHUNK_BYTES = 256 * 1024;

const schema = z.strictObject({
  path: filePath,
  offset: z.int().min(1).max(1e9).default(1).describe('First line, from 1. Default 1.'),
  limit: z.int().min(1).max(1e9).default(MAX_LINES).describe('Lines, from 1; capped at 2000. Default 2000.'),
});
type Request = z.output<typeof schema>;

/** Lines in batches. Only the start of an unfinished line is held, so one endless line costs no memory. */
async function* streamLines(file: FileHandle, encoding: string, signal: AbortSignal): AsyncGenerator<string[]> {
  const decoder = new TextDecoder(encoding);
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let rest = '';
  for (;;) {
    signal.throwIfAborted();
    const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES);
    if (bytesRead === 0) break;
    const lines = (rest + decoder.decode(buffer.subarray(0, bytesRead), { stream: true })).split('\n');
    rest = (lines.pop() ?? '').slice(0, MAX_LINE_LENGTH + 2);
    yield lines;
  }
  if (rest) yield [rest];
}

const withoutBom = (text: string): string => text.slice(text.startsWith(BOM) ? 1 : 0);

function numbered(number: number, line: string): string {
  const text = line.endsWith('\r') ? line.slice(0, -1) : line;
  if (text.length <= MAX_LINE_LENGTH) return `${number}\t${text}`;
  return `${number}\t${text.slice(0, MAX_LINE_LENGTH).replace(/[\ud800-\udbff]$/, '')}${LINE_CUT}`;
}

/** `total` is known only when the page reaches the end of the file. */
async function takePage(
  batches: Iterable<string[]> | AsyncIterable<string[]>,
  { offset, limit }: Request,
  maxBytes: number,
): Promise<{ page: string[]; total?: number }> {
  const page: string[] = [];
  let number = 0;
  let room = maxBytes + 1;
  for await (const lines of batches) {
    for (const line of lines) {
      if (++number < offset) continue;
      const text = numbered(number, line);
      room -= Buffer.byteLength(text) + 1;
      if (page.length >= Math.min(limit, MAX_LINES) || (room < 0 && page.length > 0)) return { page };
      page.push(room < 0 ? clip(text, maxBytes) : text);
    }
  }
  return { page, total: number };
}

async function read(request: Request, context: ToolContext): Promise<Envelope> {
  const { path, offset } = request;
  const realPath = await resolveRealPath(context.cwd, path, context.view);
  await refuseTwin(realPath, path, context);
  /** The lines that were shown whole. */
  const shown: LineRange[] = [];
  const result = await withFile(onHost(realPath, context.view), path, async (file, { size }) => {
    // Files under /proc claim to be empty, so those are streamed too.
    const whole = size > 0 && size <= MAX_FILE_BYTES;
    const bytes = await readBytes(file, whole ? size : CHUNK_BYTES);
    const complete = whole || bytes.length === 0;
    const codec = await detectCodec(complete ? bytes : bytes.subarray(0, bytes.lastIndexOf('\n') + 1 || undefined));
    const image = !codec && (await import('./image.ts')).showImage(path, bytes, context.imageRoom, size);
    if (image) return image;
    if (!codec) return failure(`${path} is binary (${size} bytes), or UTF-16 without a BOM. Inspect it with bash.`);

    const lines = complete ? fileLines(withoutBom(codec.decode(bytes))) : undefined;
    const batches = lines ? [lines] : streamLines(file, codec.name, context.signal);
    const { page, total = lines?.length } = await takePage(batches, request, context.maxBytes);
    if (page.length === 0 && total) {
      return failure(`${path} has only ${plural(total, 'line')}. Use an offset from 1 to ${total}.`);
    }

    const details: Details = {};
    if (lines) {
      details.file = { path: realPath, hash: sha256(bytes) };
      const cut = page.flatMap((text, i): LineRange[] =>
        text === `${offset + i}\t${lines[offset + i - 1]}` ? [] : [[offset + i, offset + i]],
      );
      shown.push(...cut.reduce(without, [[offset, offset + page.length - 1]]), [lines.length + 1, Infinity]);
    }
    if (total === 0) return success(`${path} is empty.`, undefined, details);
    const last = offset + page.length - 1;
    const range = `lines ${offset}-${last}${total ? ` of ${total}` : ''}${codec === UTF8 ? '' : `, read as ${codec.name}`}`;
    const next = last === total ? '' : ` Continue with offset ${last + 1}.`;
    return success(`${path}, ${range}.${next}`, page.join('\n'), details);
  });
  // Pages that are read at once must be counted in the order in which their results are recorded.
  const file = result.details?.file;
  if (file) {
    const unseen = shown.reduce(without, unseenLines(context, realPath, file.hash));
    if (unseen.length > 0) file.unseen = unseen;
    context.seen.set(realPath, file.hash);
    context.unseen.set(realPath, unseen);
  }
  return result;
}

export const readFile = defineTool({
  name: 'read_file',
  summary: 'Read a text file or an image.',
  description: 'Returns numbered lines of a text file. Use before editing. Not for folders (glob) or searching (grep).',
  schema,
  example: { path: 'src/cart.ts', offset: 1, limit: 200 },
  access: ({ path }) => ({ kind: 'read', path }),
  run: read,
});
