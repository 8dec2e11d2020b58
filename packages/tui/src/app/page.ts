import type { Key } from '../input/keys.ts';
import { fill, type Line, span, spread } from '../text/line.ts';
import type { Screen } from './app.ts';
import { type Frame, framed, hintLine, type Scene } from './chrome.ts';
import { shortcutOf, stepOf } from './navigation.ts';

/** Text to read and scroll. `key` is the one that opened it, which also closes it. */
export class PageScreen implements Screen {
  private top = 0;
  private page = 1;

  constructor(private readonly content: { title: string; key: string; lines(width: number): Line[]; close(): void }) {}

  frame(scene: Scene): Frame {
    return framed(scene, [span(this.content.title)], [], (width, height) => {
      const all = this.content.lines(width);
      const rows = height - 1;
      this.page = Math.max(1, rows - 1);
      this.top = Math.max(0, Math.min(this.top, all.length - rows));
      const position = all.length > rows ? `${Math.floor((100 * (this.top + rows)) / all.length)}%` : '';
      const hints = hintLine({ esc: 'back', '↑↓': 'scroll' }, width);
      return { lines: [...fill(all.slice(this.top), rows), spread(hints, [span(position, 'muted')], width)] };
    });
  }

  press(key: Key): void {
    if (['escape', 'enter', 'q', this.content.key, 'ctrl+c'].includes(shortcutOf(key))) this.content.close();
    else this.top = Math.max(0, this.top + stepOf(key, this.page));
  }
}
