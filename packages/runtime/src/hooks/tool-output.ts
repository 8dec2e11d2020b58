// A call's result as a PostToolUse hook sees it, and what is left of it after the hook's `updatedToolOutput`.
import { isObject } from '@orca/base';
import type { Arguments, Envelope } from '@orca/tools';

export function toHookOutput(tool: string, { status, message, data = '' }: Envelope, filePath: unknown): Arguments {
  const success = status === 'success';
  if (tool === 'bash') return { success, message, stdout: data, stderr: '', interrupted: false };
  return {
    success,
    message,
    filePath,
    content: data,
    ...(tool === 'read_file' && { file: { filePath, content: data } }),
  };
}

/** The text in each place where one of Claude Code's or MCP's shapes keeps it. */
function textsIn(output: unknown): string[] {
  if (typeof output === 'string') return [output];
  if (Array.isArray(output)) return [output.flatMap(textsIn).join('\n')];
  if (!isObject(output)) return [];
  const streams = [output.stdout, output.stderr].filter((text) => typeof text === 'string');
  const joined = streams.length > 0 ? [streams.filter(Boolean).join('\n')] : [];
  return [...joined, ...[output.content, output.file, output.text].flatMap(textsIn)];
}

/** A replacement in a shape that Orca does not know is sent as JSON, since the original must not be. */
export function fromHookOutput(envelope: Envelope, output: unknown): Envelope {
  const texts = textsIn(output);
  // A hook that hands back all that it was given may have changed only one copy of the text.
  const data = texts.find((text) => text !== (envelope.data ?? '')) ?? texts[0] ?? JSON.stringify(output);
  const message = isObject(output) && typeof output.message === 'string' ? output.message : envelope.message;
  return { ...envelope, message: message.toWellFormed(), data: data.toWellFormed(), images: undefined };
}
