import { KeyedQueue } from '@orca/base';
import { sha256 } from '@orca/base/files';
import { type Envelope, success } from '../envelope.ts';
import { Refusal, systemCode, toRefusal } from '../refusal.ts';
import { unifiedDiff } from '../text/diff.ts';
import { BOM, type Codec, detectCodec, UTF8 } from '../text/encoding.ts';
import type { LineRange, ToolContext } from '../tool.ts';
import { refuseArtefacts } from './artefacts.ts';
import { type Existing, MAX_FILE_BYTES, readBytes, saveFile, withFile } from './disk.ts';
import { onHost, resolveRealPath } from './paths.ts';
import { refuseTwin } from './twin.ts';
import { unmasked } from './unmask.ts';
import { afterEdit, unseenLines } from './unseen.ts';

/** `stale`: the file differs from what the model last saw of it. */
type Current = { text: string; stale: boolean; unseen: LineRange[] } | undefined;

/** From a file's text without its BOM (undefined if there is no file) to its new text. May throw a Refusal. */
export type FileEdit = (
  current: Current,
  unmask: (text: string) => string,
) => {
  text: string;
  message: string;
  /** The model wrote only a part of the text, and may not have seen the rest. */
  partial?: boolean;
};

interface TextFile extends Existing {
  codec: Codec;
  bom: string;
  text: string;
}

interface PlannedWrite {
  file?: TextFile;
  bytes: Buffer;
  stale: boolean;
  unseen: LineRange[];
  diff: string;
  message: string;
}

const TOO_LARGE = `over the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB. Change it with bash.`;

async function load(realPath: string, path: string): Promise<TextFile | undefined> {
  const existing = await withFile(realPath, path, async (file, stats) => {
    if (stats.size > MAX_FILE_BYTES) throw new Refusal(`${path} is ${TOO_LARGE}`);
    return { stats, bytes: await readBytes(file, stats.size) };
  }).catch((error: unknown) => {
    if (systemCode(error) !== 'ENOENT') throw error;
  });
  if (!existing) return;

  const codec = await detectCodec(existing.bytes);
  if (!codec) throw new Refusal(`${path} is binary, or UTF-16 without a BOM, so it was left alone. Use bash.`);
  const text = codec.decode(existing.bytes);
  if (!codec.encode(text).equals(existing.bytes)) {
    throw new Refusal(`${path} has bytes that are not valid ${codec.name}, and saving would damage them. Use bash.`);
  }
  const bom = text.startsWith(BOM) ? BOM : '';
  return { ...existing, codec, bom, text: text.slice(bom.length) };
}

async function plan(realPath: string, path: string, change: FileEdit, context: ToolContext): Promise<PlannedWrite> {
  const file = await load(onHost(realPath, context.view), path);
  if (!file) await refuseTwin(realPath, path, context);
  const hash = file && sha256(file.bytes);
  const stale = hash !== undefined && (context.seen.get(realPath) ?? hash) !== hash;
  const unread = hash === undefined ? [] : unseenLines(context, realPath, hash);
  const before = file?.text ?? '';
  const unmask = (typed: string): string => unmasked(path, before, typed, context.masks);
  const { text, message, partial } = change(file && { text: before, stale, unseen: unread }, unmask);

  const { codec = UTF8, bom = '' } = file ?? {};
  const whole = text.startsWith(BOM) ? text : bom + text;
  const bytes = codec.encode(whole);
  if (bytes.length > MAX_FILE_BYTES) throw new Refusal(`${path} would be ${TOO_LARGE}`);
  if (codec.decode(bytes) !== whole) {
    throw new Refusal(`${path} is saved as ${codec.name}, which cannot hold some of the new characters. Use others.`);
  }
  await refuseArtefacts(path, before, text, context);
  const unseen = partial ? afterEdit(unread, before, text) : [];
  return { file, bytes, stale, unseen, message, diff: unifiedDiff(path, before, whole.slice(bom.length)) };
}

/** By real path, across every session in this process. */
const queues = new KeyedQueue();

export async function applyChange(path: string, change: FileEdit, context: ToolContext): Promise<Envelope> {
  const realPath = await resolveRealPath(context.cwd, path, context.view);
  return queues.run(realPath, async () => {
    const { file, bytes, stale, unseen, diff, message } = await plan(realPath, path, change, context);
    context.signal.throwIfAborted();
    const unchanged = file?.bytes.equals(bytes);
    if (!unchanged) await saveFile(onHost(realPath, context.view), bytes, file);
    const hash = sha256(bytes);
    // An edit does not show the model what else changed, so it must not unlock a later overwrite.
    if (!stale) context.seen.set(realPath, hash);
    context.unseen.set(realPath, unseen);
    const note = stale ? ' The file had also changed since you last read it.' : '';
    return success(unchanged ? `${path} already has this content.` : message + note, undefined, {
      file: { path: realPath, hash, ...(unseen.length > 0 && { unseen }) },
      diff: diff || undefined,
    });
  });
}

export async function previewChange(path: string, change: FileEdit, context: ToolContext): Promise<string | undefined> {
  try {
    return (
      (await plan(await resolveRealPath(context.cwd, path, context.view), path, change, context)).diff || undefined
    );
  } catch (error) {
    toRefusal(error, path);
    return undefined;
  }
}
