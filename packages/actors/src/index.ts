// What every long-lived thing shares. Charts are apart, in `@orca/actors/chart`, since only a writer needs XState.
export { Host, type Hosted } from './host.ts';
export { listActors, type OpenJournal, readActor, reopen, start, summaryOf } from './journal/catalog.ts';
export { diskStore } from './journal/disk-store.ts';
export { follow, Tail } from './journal/follow.ts';
export type { ActorKind, Fold, JournalRecord, Recorder } from './journal/kind.ts';
export { type Cursor, readJournal, START } from './journal/reader.ts';
export { CatalogWatch } from './journal/catalog-watch.ts';
export { Busy, heldElsewhere, type Lease, type Store } from './journal/store.ts';
export { Journal } from './journal/writer.ts';
export { Mailbox, type Obey } from './mailbox.ts';
