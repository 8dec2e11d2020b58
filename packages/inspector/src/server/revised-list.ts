import type { ListUpdate } from './protocol.ts';

/** A list whose items change in place. A reader is sent only those that differ from what it has. */
export class RevisedList<Item> {
  private readonly entries: { item: Item; json: string; revision: number }[] = [];

  update(items: Item[], revision: number): void {
    this.entries.length = items.length;
    for (const [at, item] of items.entries()) {
      const json = JSON.stringify(item);
      if (json !== this.entries[at]?.json) this.entries[at] = { item, json, revision };
    }
  }

  since(revision: number): ListUpdate<Item> {
    const changed: ListUpdate<Item>['changed'] = [];
    for (const [at, entry] of this.entries.entries()) if (entry.revision > revision) changed.push([at, entry.item]);
    return { length: this.entries.length, changed };
  }
}
