export { restoreHistory } from './restore.ts';
export { lostBetween } from './losses.ts';
export { checkoutOf, Vault, vaultsFor } from './vault.ts';
