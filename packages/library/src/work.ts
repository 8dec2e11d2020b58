// `diff` and `merge`, which sessions and batches share.
import type { SessionWork } from '@orca/runtime/work';
import { checkOptions } from './options.ts';
import type { MergeOptions, MergeResult, Work } from './types.ts';

type Source = Pick<SessionWork, 'diff' | 'merge'>;
export type WithWork = <Value>(use: (source: Source) => Promise<Value>) => Promise<Value>;

export function workOf(id: string, withWork: WithWork): Work {
  return {
    async diff() {
      const { bytes, warning } = await withWork((source) => source.diff(id));
      return { patch: bytes.toString(), warning: warning ?? null };
    },
    async merge(options: MergeOptions = {}): Promise<MergeResult> {
      checkOptions('merge', options);
      const result = await withWork((source) => source.merge(id, options));
      if (result.status === 'conflict') return { status: 'conflict', files: result.files };
      if (result.status === 'nothing') return { status: 'nothing' };
      if (result.status === 'failed') {
        const { command, output } = result.verification;
        return { status: 'verification_failed', command, output };
      }
      const { commit, into, warning = null, verification } = result;
      return { status: 'merged', commit, into, verified: verification?.verified ?? false, warning };
    },
  };
}
