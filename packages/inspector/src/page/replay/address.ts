/** What the page shows. It is kept in the URL's fragment, so a reload or a copied link returns to it. */
export interface PageAddress {
  /** Of a session, a batch or a race. */
  id?: string;
  /** Without this or `child`, the page follows the latest transition. */
  transition?: number;
  /** Opens on the call that delegated to this session. */
  child?: string;
}

export function parseAddress(hash: string): PageAddress {
  const [, id, number, child] = /^#([\da-f]+)(?:\/([1-9]\d*)|\/child\/([\da-f]+))?$/.exec(hash) ?? [];
  return { id, transition: number ? Number(number) - 1 : undefined, child };
}

export function formatAddress({ id = '', transition, child }: PageAddress): string {
  if (child) return `#${id}/child/${child}`;
  return transition === undefined ? `#${id}` : `#${id}/${transition + 1}`;
}
