export { Backup } from './backup.ts';
export { isRegenerable, looksBuilt } from './regenerable.ts';
