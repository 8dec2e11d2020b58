export { describeMachine } from './chart/describe.ts';
export { toMermaid } from './chart/mermaid.ts';

export type { MachineName } from './chart/statechart.ts';
export { startInspector } from './server/server.ts';
export { receiverUrl } from './stately/receiver-url.ts';
