import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { OrcaError } from '@orca/base';
import type { Attachment, Payload } from '@orca/protocol';
import { hasVision } from '@orca/provider';
import { clip, showImage } from '@orca/tools';
import { resultRoom } from '../guardrails/context.ts';
import type { Scope } from './scope.ts';

const MAX_IMAGE_BYTES = 8 << 20;
const MAX_IMAGE_CHARS = 32 << 20;
const MAX_OUTPUT_BYTES = 50_000;

/** Throws if an image cannot be sent. Returns the way to journal them all. */
export async function readAttachments(
  { cwd, settings, ledger, record }: Pick<Scope, 'cwd' | 'settings' | 'ledger' | 'record'>,
  attachments: Attachment[],
): Promise<() => void> {
  const { request, context_window } = ledger.setup;
  const paths = attachments.flatMap((each) => ('image' in each ? each.image : []));
  if (paths.length > 0 && !hasVision(request)) throw new OrcaError(`${request.model} cannot see images.`);
  if (paths.length > 0 && ledger.approval?.kind === 'question')
    throw new OrcaError('An answer cannot carry an image. Answer first, then send it.');
  const images = await Promise.all(paths.map(readImage));
  const urls = [...ledger.attachments.images, ...images.map(({ url }) => url)];
  if (images.length > 0 && urls.reduce((sum, url) => sum + url.length, ledger.transcript.imageChars) > MAX_IMAGE_CHARS)
    throw new OrcaError('The history has no room for another image. Compact it first.');

  const maxBytes = Math.min(MAX_OUTPUT_BYTES, resultRoom(context_window) * 3);
  const commands = attachments.filter((each) => 'command' in each);
  for (const { command, output } of commands) {
    await settings.keys?.survey(ledger.turn);
    settings.keys?.refresh(cwd, command);
    settings.keys?.notice(output);
  }
  return () => {
    for (const each of commands) record('user.command', { ...each, output: clip(each.output, maxBytes) });
    for (const image of images) record('user.image', image);
  };
}

async function readImage(path: string): Promise<Payload<'user.image'>> {
  const name = basename(path);
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new OrcaError(`${path} is not a file.`);
  if (found.size > MAX_IMAGE_BYTES) throw new OrcaError(`${name} is over 8 MiB. Scale a copy down.`);
  const [url] = showImage(name, await readFile(path), MAX_IMAGE_BYTES)?.images ?? [];
  if (!url) throw new OrcaError(`${name} is not a PNG, JPEG, GIF or WebP image.`);
  return { name, url };
}
