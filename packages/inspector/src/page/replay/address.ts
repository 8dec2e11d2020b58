/** The parts of an address that follow its `?`. */
const PARAMETERS = ['view', 'task', 'filter', 'only', 'sort'] as const;

/** What the page shows. It is kept in the URL's fragment, so a reload or a copied link returns to it. */
export interface PageAddress {
  /** Of a session, a batch or a race. */
  id?: string;
  /** Without this or `child`, the page follows the latest transition. */
  transition?: number;
  /** Opens on the call that delegated to this session, or on the task that it works for. */
  child?: string;
  /** The tab of the middle pane. */
  view?: string;
  /** The chosen task of a batch. */
  task?: string;
  /** A batch's tasks are narrowed to those with these words, and to those with the status `only`. */
  filter?: string;
  only?: string;
  /** The column that sorts them. A leading `-` reverses it. */
  sort?: string;
}

export function parseAddress(hash: string): PageAddress {
  const [, id, number, child, query] = /^#([\da-f]+)(?:\/([1-9]\d*)|\/child\/([\da-f]+))?(?:\?(.*))?$/.exec(hash) ?? [];
  const address: PageAddress = { id, transition: number ? Number(number) - 1 : undefined, child };
  const parameters = new URLSearchParams(query);
  for (const name of PARAMETERS) address[name] = parameters.get(name) ?? undefined;
  return address;
}

export function formatAddress(address: PageAddress): string {
  const { id = '', transition, child } = address;
  const place = child ? `/child/${child}` : transition === undefined ? '' : `/${transition + 1}`;
  const query = new URLSearchParams(PARAMETERS.flatMap((name) => (address[name] ? [[name, address[name]]] : [])));
  return `#${id}${place}${query.size > 0 ? `?${query}` : ''}`;
}
