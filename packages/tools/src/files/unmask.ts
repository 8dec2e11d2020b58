import type { Masks } from '../masks.ts';
import { Refusal } from '../refusal.ts';

/** The model copies the masks that it read. Each becomes its secret again, so no mask is ever written over one. */
export function unmasked(path: string, file: string, text: string, masks?: Masks): string {
  const { text: real, refused } = masks?.unmaskFor(file, text) ?? { text };
  if (!refused) return real;
  throw new Refusal(
    `${path} was left alone: ${refused} stands for a secret, and cannot be turned back here. Where the file holds the secret, writing that would erase it, so use edit_file on the other lines. Otherwise write a placeholder, or code that reads the variable, or have a command copy the value.`,
  );
}
