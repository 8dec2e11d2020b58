import elkjs, { type ELK } from 'elkjs/lib/elk-api.js';

declare const trustedTypes: {
  createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(url: string): string };
};

const SCRIPT = 'elk-worker.js';
// The page may load a script only through a Trusted Types policy, where the browser has those. This one admits one file.
const policy = 'trustedTypes' in globalThis && trustedTypes.createPolicy('elk', { createScriptURL: () => SCRIPT });

/** ELK on a thread of its own, so that a large graph neither freezes the page nor outlives the wish to see it. */
export function startElk(): ELK {
  return new elkjs.default({
    algorithms: ['layered'],
    workerFactory: () => new Worker(policy ? policy.createScriptURL(SCRIPT) : SCRIPT),
  });
}
