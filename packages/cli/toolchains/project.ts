export type Files = Record<string, string>;

/** What versions 1 and 2 of `rates` call the tax, so that code which uses one fails with the other. */
export const RATE_NAMES = ['tax', 'vat'] as const;
export type RateName = (typeof RATE_NAMES)[number];

/**
 * A small project whose test holds that `total(100)` is 120, and prints "total is N" when it is not.
 * Commands are bash. In `publish`, `$REGISTRY` is the folder that is served, and ORIGIN in its files becomes its URL.
 */
export interface Project {
  name: string;
  /** Without these, its tests are skipped outside CI. */
  programs: string[];
  /** Everything tracked but the source. `registry` is the URL of the test's registry. */
  files(registry: string): Files;
  /** The file that defines `total`. */
  source: string;
  /** The source, adding `tax` to the price. */
  adding(tax: number): string;
  /** The source, taking its tax from the `rates` package by this name. With `old`, it uses its first dependency too. */
  usingRates(name: RateName, old: boolean): string;
  /** A version of the `rates` package, whose tax is 20, and the command that puts version $MAJOR in the registry. */
  rates: { files(major: number, name: RateName): Files; publish: string };
  /** What the user ran once, with their own network. The verifier follows. */
  install(registry: string): string;
  /** Stops what the user's own runs left running. */
  settle?: string;
  /** What a model would run to depend on version 1 of `rates`, to move to version 2, and to drop the first dependency. */
  addRates: string;
  upgradeRates: string;
  dropOld: string;
  /** Those three only edit a file, so a session needs no host for them. */
  editsOffline?: boolean;
  /** What makes a fresh clone ready for the verifier, with no change to a tracked file. */
  installClone: string;
  /** What a merge that changed the dependencies tells the user to run. */
  catchUp?: string;
  /** The variables that make the tool trust the registry's certificate, and use its URL where no tracked file does. */
  overTls(url: string, certificate: string): Record<string, string>;
  /** The tracked file that then names `rates`. */
  manifest: string;
  verifier: string;
}
