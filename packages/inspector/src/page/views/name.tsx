import { inert } from '@orca/protocol';
import type { VNode } from 'preact';

const KEPT_CHARACTERS = 8;
const CHARACTERS = new Intl.Segmenter();

/** A task's name. Names often begin alike, so one that has no room is cut in the middle. */
export function Name({ name }: { name: string }): VNode {
  const text = inert(name);
  const characters = [...CHARACTERS.segment(text)];
  const cut = characters.length > 2 * KEPT_CHARACTERS ? characters.at(-KEPT_CHARACTERS)?.index : undefined;
  return (
    <span class="name" title={text} dir="auto">
      <span>{text.slice(0, cut)}</span>
      {cut && <span>{text.slice(cut)}</span>}
    </span>
  );
}
