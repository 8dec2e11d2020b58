// The shapes that cross this package's edge. Those that sessions journal keep the journal's snake_case.

type Effort = 'low' | 'high' | 'max';

interface WireCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export type ContentPart = { type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } };

/** Never change a message once it has been sent: its bytes are cached by identity. */
export type Message =
  | { role: 'system'; content: string }
  | { role: 'user'; content: string | ContentPart[] }
  | { role: 'assistant'; content: string; reasoning_content: string; tool_calls?: WireCall[] }
  | { role: 'tool'; tool_call_id: string; content: string | ContentPart[] };

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** What this endpoint has turned out to accept. */
export interface Dialect {
  strict: 'off' | 'allowlist' | 'all';
  stream: boolean;
  /** Request parameters that the host rejected. */
  omit: string[];
  reasoning_field: 'reasoning_content' | 'reasoning';
  /** Large size bounds are left out of tool schemas. */
  local_bounds?: boolean;
  /** How many times the usual silence to allow, for a host that holds a call back until it is whole. */
  patience?: number;
  /** The host refused an image, so a line of text stands for each. */
  text_only?: boolean;
  /** The user's own parameters, laid over Orca's. */
  extra_body?: Record<string, unknown>;
}

export interface RequestSettings {
  model: string;
  effort: Effort;
  max_tokens: number;
  dialect: Dialect;
}

export interface Endpoint {
  baseUrl: string;
  /** Empty for a server that needs none. */
  apiKey: string;
  /** Where the user sets the key, for messages. By default DEEPSEEK_API_KEY. */
  keyName?: string;
  /** The session's environment, for its proxy variables. */
  env: Record<string, string | undefined>;
}

export interface Usage {
  /** Hits and misses together. */
  prompt_tokens: number;
  cache_hit_tokens: number;
  /** Includes reasoning. */
  completion_tokens: number;
  reasoning_tokens: number;
}

/** A call as the model wrote it. Ids are non-empty and unique within the reply. */
export interface RawCall {
  id: string;
  name: string;
  arguments: string;
}

export interface Reply {
  reasoning: string;
  text: string;
  calls: RawCall[];
  finish_reason: 'stop' | 'tool_calls' | 'length';
  /** Null when the host reported none. */
  usage: Usage | null;
  /** The price, from a host that states it. */
  cost_usd?: number;
  reasoning_field: Dialect['reasoning_field'];
  /** Tool-call markup that leaked into the reply, and was taken out of `text` or `reasoning`. */
  markup?: { raw: string; recovered: boolean };
}

export type FailureKind =
  | 'auth'
  | 'balance'
  | 'unknown_model'
  | 'content_filter'
  | 'wrong_url'
  | 'bad_request'
  | 'overflow'
  | 'unsupported'
  | 'rate_limit'
  | 'capacity'
  | 'server'
  | 'connection'
  | 'timeout'
  | 'interrupted'
  | 'repetition'
  | 'aborted';

export interface Failure {
  kind: FailureKind;
  /** For the user: what happened, what the server said, and what to do. Never holds the key. */
  message: string;
  /** Whether the same request may succeed later. */
  retryable: boolean;
  retry_after_ms?: number;
  /** With `unsupported`: a plainer dialect, or a lower output cap, to try instead. */
  adapt?: Partial<Pick<RequestSettings, 'dialect' | 'max_tokens'>>;
  /** With `overflow`: what the server's text gave away. */
  context_window?: number;
  prompt_tokens?: number;
  /** What a discarded reply was billed, when the server said. */
  usage?: Usage;
  cost_usd?: number;
  /** With `bad_request`: it speaks of tokens or length, so it may be an overflow in an unknown wording. */
  about_size?: boolean;
  /** With `timeout`: the reply had begun. */
  stalled?: boolean;
}

export interface ListedModel {
  id: string;
  context_window?: number;
  max_output_tokens?: number;
}

export interface ChatRequest {
  settings: RequestSettings;
  tools: readonly ToolSpec[];
  messages: readonly Message[];
}

export interface ReplyOptions {
  signal: AbortSignal;
  firstTokenTimeoutMs: number;
  idleTimeoutMs: number;
  onDelta?: (channel: 'reasoning' | 'text', text: string) => void;
}

export type ReplyResult = { reply: Reply; failure?: undefined } | { reply?: undefined; failure: Failure };

/** USD per million tokens. */
interface Rates {
  cache_hit: number;
  cache_miss: number;
  output: number;
}

export type PriceTable = Record<string, { peak: Rates; off_peak: Rates }>;
