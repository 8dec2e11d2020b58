import { messageOf } from '@orca/base';
import { warn } from './output/terminal.ts';

export function openBrowser(url: string): void {
  import('open')
    .then(({ default: open }) => open(url))
    .catch((error: unknown) => warn(`Cannot open a browser: ${messageOf(error)}`));
}
