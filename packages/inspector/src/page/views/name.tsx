import { inert } from '@orca/protocol';
import type { VNode } from 'preact';

const KEPT_CHARACTERS = 8;
const CHARACTERS = new Intl.Segmenter();

/** A task's name. Names often begin alike, so one that has no room is cut in the middle, between words if it can be. */
export function Name({ name }: { name: string }): VNode {
  const text = inert(name);
  const characters = [...CHARACTERS.segment(text)];
  const end = characters.length > 2 * KEPT_CHARACTERS ? characters.slice(-KEPT_CHARACTERS) : [];
  const cut = (end.slice(0, KEPT_CHARACTERS / 2).find(({ segment }) => /[-_ ]/.test(segment)) ?? end[0])?.index;
  return (
    <span class="name" title={text} dir="auto">
      <span>{text.slice(0, cut)}</span>
      {cut && <span>{text.slice(cut)}</span>}
    </span>
  );
}
