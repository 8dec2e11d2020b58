import { constants, mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { clip, joinEnds } from '../text/clip.ts';

const MAX_LOG_BYTES = 8 * 1024 * 1024;
/** A longer line is taken to be no progress bar, and is not held back. */
const MAX_FRAME_BYTES = 8192;
/** A confined command can leave a link or a pipe where the log will be. */
const APPEND =
  constants.O_WRONLY | constants.O_CREAT | constants.O_APPEND | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/* oxlint-disable no-control-regex */
const ESCAPES =
  /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
/* oxlint-enable no-control-regex */

/** Without escape sequences or control characters; a carriage return starts a new line. */
export function plainText(text: string): string {
  return text.replace(ESCAPES, '').replace(/\r+\n?/g, '\n');
}

const isDrawn = (frame: string): boolean => /[^ \t]/.test(frame.replace(ESCAPES, ''));

/** Of each line that was redrawn after a carriage return, as a progress bar is, the last frame with any text. */
function lastFrames(text: string): string {
  if (!text.includes('\r')) return text;
  return text
    .split('\n')
    .map((line) => (line.includes('\r') ? (line.split('\r').findLast(isDrawn) ?? '') : line))
    .join('\n');
}

/** What a command printed: the two ends of what has not been read yet in memory, and its start in a capped log. */
export class Output {
  readonly #logPath: string;
  readonly #keep: number;
  /** Holds a character that one `take` cut in two for the next. */
  readonly #decoder = new StringDecoder();
  /** The unfinished line, which may yet be redrawn, with a character for each byte. */
  #open = '';
  #head: Buffer[] = [];
  /** The last `keep` bytes, once there are more than the head holds. */
  #tail?: Buffer;
  #unreadBytes = 0;
  #totalBytes = 0;
  /** The log is created only once output outgrows a result. Until then its bytes wait here. */
  #unlogged: Buffer[] = [];
  /** Resolves to whether every write so far has succeeded. */
  #log?: Promise<boolean>;

  constructor(logPath: string, keep: number) {
    this.#logPath = logPath;
    this.#keep = Math.max(1, Math.min(keep, MAX_LOG_BYTES));
  }

  /** Copies what it needs, so the caller may free `chunk`. */
  add(chunk: Buffer): void {
    const text = this.#open + chunk.toString('latin1');
    // Old frames go now, or they would crowd the real output out of the two ends that are kept.
    const lineStart = text.lastIndexOf('\n') + 1;
    const frameStart = Math.max(lineStart, text.lastIndexOf('\r') + 1);
    const earlier = frameStart > lineStart ? `${lastFrames(text.slice(lineStart, frameStart))}\r` : '';
    this.#store(text.slice(0, lineStart));
    this.#open = earlier + text.slice(frameStart);
    if (this.#open.length > MAX_FRAME_BYTES) this.#closeLine();

    const room = MAX_LOG_BYTES - this.#totalBytes;
    this.#totalBytes += chunk.length;
    if (room <= 0) return;
    this.#unlogged.push(Buffer.from(chunk.subarray(0, room)));
    // A longer queue already has a write on its way.
    if (this.#log ? this.#unlogged.length === 1 : this.#totalBytes > this.#keep) void this.#flush();
  }

  #closeLine(): void {
    this.#store(this.#open);
    this.#open = '';
  }

  #store(latin1: string): void {
    if (!latin1) return;
    const bytes = Buffer.from(lastFrames(latin1), 'latin1');
    if (this.#unreadBytes <= this.#keep) this.#head.push(bytes);
    else {
      const tail = (this.#tail ??= Buffer.concat(this.#head).subarray(-this.#keep));
      const fresh = bytes.subarray(-this.#keep);
      tail.copyWithin(0, fresh.length).set(fresh, tail.length - fresh.length);
    }
    this.#unreadBytes += bytes.length;
  }

  /** The two ends of what has not been read yet. */
  peek(): string {
    return Buffer.concat([...this.#head, this.#tail ?? Buffer.alloc(0), Buffer.from(this.#open, 'latin1')]).toString();
  }

  /** What arrived since the last call, and where more of it is kept if it did not fit. */
  async take(maxBytes: number): Promise<{ output: string; log?: { path: string; complete: boolean } }> {
    this.#closeLine();
    const head = plainText(this.#decoder.write(Buffer.concat(this.#head)));
    let output = clip(head, maxBytes);
    const whole = !this.#tail && output === head;
    if (this.#tail) {
      this.#decoder.end();
      const tail = plainText(this.#decoder.write(this.#tail)).replace(/^\ufffd{1,3}/, '');
      output = joinEnds(head, tail, this.#unreadBytes, Math.min(maxBytes, this.#keep));
    }
    [this.#head, this.#tail, this.#unreadBytes] = [[], undefined, 0];
    if (whole || !(await this.#flush())) return { output };
    return { output, log: { path: this.#logPath, complete: this.#totalBytes <= MAX_LOG_BYTES } };
  }

  /** A full disk costs the log, not the command. */
  #flush(): Promise<boolean> {
    const ready = this.#log ?? mkdir(dirname(this.#logPath), { recursive: true, mode: 0o700 }).then(() => true);
    this.#log = ready
      .then(async (sound) => {
        if (sound)
          await writeFile(this.#logPath, Buffer.concat(this.#unlogged.splice(0)), { flag: APPEND, mode: 0o600 });
        return sound;
      })
      .catch(() => false);
    return this.#log;
  }
}
