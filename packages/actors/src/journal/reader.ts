import { createReadStream } from 'node:fs';
import { OrcaError } from '@orca/base';
import type { ActorKind, JournalRecord } from './kind.ts';

/** Where a read stopped: just after the last whole record. */
export interface Cursor {
  offset: number;
  line: number;
  seq: number;
}

export const START: Cursor = { offset: 0, line: 0, seq: 0 };

/**
 * Visits each whole record after `from`. A torn last line is left unread; damage anywhere else is an error.
 * A record of a newer Orca's is skipped, unless it is marked as required.
 */
export async function readJournal<Event extends JournalRecord>(
  kind: ActorKind<Event>,
  path: string,
  visit: (event: Event) => void | Promise<void>,
  from: Cursor = START,
): Promise<Cursor> {
  const [{ recordSchema }, schemas] = await Promise.all([import('./record-schema.ts'), kind.loadSchemas()]);
  const { header } = kind;
  let { offset, line, seq } = from;
  const isKnown = ({ type }: Event): boolean => Object.hasOwn(schemas, type);

  function parse(text: string): Event {
    const damaged = (why: string): OrcaError =>
      new OrcaError(`The journal ${path} is damaged at line ${line}: ${why}. Orca has left the file as it is.`);
    let event: Event;
    try {
      event = JSON.parse(text) as Event;
    } catch {
      throw damaged('it is not JSON');
    }
    const isHeader = header !== undefined && event?.type === header.type;
    const format = isHeader && (event.payload as { journal_format?: unknown } | undefined)?.journal_format;
    if (header && typeof format === 'number' && format > header.format) {
      throw new OrcaError(`The journal ${path} has format ${format}, from a newer Orca. Upgrade to open it.`);
    }
    const { error, data } = recordSchema.safeParse(event);
    const issue = (error ?? (isKnown(event) ? schemas[event.type]?.safeParse(event.payload).error : undefined))
      ?.issues[0];
    if (issue) throw damaged(`${issue.path.join('.')}: ${issue.message.slice(0, 100)}`);
    if (header && (seq === 0) !== isHeader) throw damaged(`${header.type} must come first, once`);
    if (kind.isLive ? event.seq <= seq : event.seq !== seq + 1)
      throw damaged(`record ${event.seq} follows record ${seq}`);
    if (data?.required && !isKnown(event)) {
      const type = JSON.stringify(data.type.slice(0, 100));
      throw new OrcaError(`The journal ${path} needs its ${type} record, from a newer Orca. Upgrade to open it.`);
    }
    return event;
  }

  // Split on the byte, since general line readers also split on U+2028 and hide where a torn line starts.
  let pieces: Buffer[] = [];
  for await (const chunk of createReadStream(path, {
    start: offset,
    highWaterMark: 1 << 18,
  }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(10); end !== -1; start = end + 1, end = chunk.indexOf(10, start)) {
      const bytes = pieces.length ? Buffer.concat([...pieces, chunk.subarray(start, end)]) : chunk.subarray(start, end);
      pieces = [];
      line++;
      offset += bytes.length + 1;
      const text = bytes.toString().trim();
      if (!text) continue;
      const event = parse(text);
      seq = event.seq;
      const visiting = isKnown(event) && visit(event);
      if (visiting) await visiting;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
  return { offset, line, seq };
}
