export { Backup } from './backup.ts';
