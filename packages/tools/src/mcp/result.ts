// From a server's result to an envelope.
import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { type Envelope, failure, success } from '../envelope.ts';
import { showImage } from '../files/image.ts';
import type { ToolContext } from '../tool.ts';
import type { CallResult } from './connection.ts';

const MAX_IMAGES = 16;
const MAX_INLINE_ERROR_CHARS = 300;

const text = z.string().nullish();
const block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal(['image', 'audio']), data: z.string(), mimeType: text }),
  z.object({ type: z.literal('resource'), resource: z.object({ uri: z.string(), mimeType: text, text, blob: text }) }),
  z.object({ type: z.literal('resource_link'), uri: z.string(), name: text, description: text }),
]);

export async function toEnvelope(
  { content, structuredContent, isError }: CallResult,
  { maxBytes, imageRoom, scratch, masks }: Pick<ToolContext, 'maxBytes' | 'imageRoom' | 'scratch' | 'masks'>,
): Promise<Envelope> {
  const images: string[] = [];
  let room = imageRoom;

  function binary(name: string, base64: string, type?: string | null): string {
    const bytes = Buffer.from(base64, 'base64');
    if (type?.startsWith('text/')) return `[${name}]\n${bytes.toString()}`;
    const shown = showImage(name, bytes, room && images.length >= MAX_IMAGES ? 0 : room);
    if (room && shown?.images) {
      images.push(...shown.images);
      room -= bytes.length;
    }
    return `[${shown?.message ?? `${name} is ${bytes.length} bytes of ${type ?? 'data'}, which cannot be shown.`}]`;
  }

  const blocks = (content ?? []).map((item) => block.safeParse(item).data);
  const parts = blocks.map((part, index) => {
    if (!part) return `[Part ${index + 1} is of a kind that cannot be shown.]`;
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link')
      return `[Link: ${[part.uri, part.name, part.description].filter(Boolean).join(' | ')}]`;
    if (part.type !== 'resource') return binary(`Part ${index + 1}`, part.data, part.mimeType);
    const { uri, text, blob, mimeType } = part.resource;
    return blob ? binary(uri, blob, mimeType) : `[${uri}]\n${text ?? ''}`;
  });
  // A server is asked to repeat structured content as text, so both would cost twice.
  const hasText = blocks.some((part) => part?.type === 'text' && part.text);
  if (structuredContent != null && (!hasText || saysMore(structuredContent, parts)))
    parts.push(JSON.stringify(structuredContent));

  const whole = parts.join('\n');
  const data = masks?.mask(whole) ?? whole;
  const kept = Buffer.byteLength(data) > maxBytes ? await keep(data, scratch) : '';
  const brief = data.trim() && data.length <= MAX_INLINE_ERROR_CHARS && !data.trim().includes('\n');
  const error = brief ? failure(data.trim()) : failure(`The tool reported an error.${kept}`, data);
  const envelope = isError ? error : success(data ? `Done.${kept}` : 'Done, with no output.', data);
  return images.length ? { ...envelope, images } : envelope;
}

/** True when the text is a mere caption, such as "Found 3 issues". */
function saysMore(structured: unknown, parts: string[]): boolean {
  const shown = parts.join('\n');
  const values: string[] = [];
  JSON.stringify(structured, (_, value: unknown) => {
    if (typeof value === 'string' || typeof value === 'number') values.push(String(value));
    return value;
  });
  // Media is repeated there in base64, which is of no use as text.
  const sample = values.filter((value) => value.length < 200).slice(0, 50);
  return sample.some((value) => !shown.includes(value) && !shown.includes(JSON.stringify(value)));
}

async function keep(data: string, scratch: string): Promise<string> {
  const path = join(scratch, `mcp-${randomUUID().slice(0, 8)}.txt`);
  try {
    await mkdir(scratch, { recursive: true, mode: 0o700 });
    await writeFile(path, data, { mode: 0o600 });
    return ` The whole result is in ${path}.`;
  } catch {
    // The call has run, so a full disk must not make it look failed.
    return '';
  }
}
