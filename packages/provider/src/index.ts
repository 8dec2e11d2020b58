export { retryDelayMs } from './failures/backoff.ts';
export { writesCall } from './markup/written-call.ts';
export {
  costUsd,
  DEFAULT_BASE_URL,
  DEFAULT_CONTEXT_WINDOW,
  DEFAULT_MODEL,
  DEFAULT_PRICES,
  hasVision,
  peakEndsAt,
} from './models.ts';
export type * from './protocol.ts';
export { usageOf, usageSchema } from './reply/chunk.ts';
export { requestReply } from './reply/request-reply.ts';
export { requestBody } from './request/body.ts';
export { initialDialect, limitTools } from './request/offer.ts';
export { toStrictSchema } from './request/strict-schema.ts';
export { estimateTokens } from './tokens.ts';
export { requestJson } from './transport/json.ts';
export { readModelList } from './transport/models.ts';
