import { hasVision } from '@orca/provider';
import type { ToolContext } from '@orca/tools';
import { resultRoom } from '../../guardrails/context.ts';
import type { Scope } from '../scope.ts';
import { redactStream } from '../../config/secrets.ts';

type Needs = Pick<Scope, 'cwd' | 'settings' | 'ledger' | 'record' | 'site' | 'shell'>;

const MAX_RESULT_BYTES = 50_000;
const MIN_RESULT_BYTES = 200;
/** No text costs more than about 0.3 tokens a byte; the rest is left for each result's first line. */
const BYTES_PER_TOKEN = 3;
const MAX_IMAGE_CHARS = 32 << 20;
const BYTES_PER_BASE64_CHAR = 0.75;

/** What a tool is given to run one call. The calls of a reply share the room for their results equally. */
export function toolContext(scope: Needs, id: string, signal: AbortSignal): ToolContext {
  const { cwd, site, shell, ledger, record } = scope;
  const { setup, transcript, seen, unseen } = ledger;
  const share = (resultRoom(setup.context_window) * BYTES_PER_TOKEN) / transcript.callsInReply;
  const imageShare = ((MAX_IMAGE_CHARS - transcript.imageChars) * BYTES_PER_BASE64_CHAR) / transcript.callsInReply;
  return {
    cwd,
    scratch: site.scratch,
    shell,
    signal,
    seen,
    unseen,
    maxBytes: Math.floor(Math.max(MIN_RESULT_BYTES, Math.min(MAX_RESULT_BYTES, share))),
    imageRoom: hasVision(setup.request) ? imageShare : undefined,
    onOutput: redactStream(scope.settings.keys, (text) => record('tool.call.output', { id, text })),
    masks: scope.settings.keys,
  };
}
