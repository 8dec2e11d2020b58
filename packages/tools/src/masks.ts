/** Masks a text that arrives in pieces. What may be the start of a secret waits for the next piece, or the end. */
export interface MaskStream {
  push(piece: string): string;
  end(): string;
}

/** The model sees masks in place of secrets. The runtime knows which is which. */
export interface Masks {
  mask(text: string): string;
  stream(): MaskStream;
  /** Puts every known secret back, for a command that the user wrote and a journal kept. */
  unmask(text: string): string;
  /**
   * Puts secrets back in text that is meant for a file which now holds `file`. `refused` is a mask that cannot be
   * turned back, or whose secret would be copied to a new place.
   */
  unmaskFor(file: string, text: string): { text: string; refused?: string };
}
