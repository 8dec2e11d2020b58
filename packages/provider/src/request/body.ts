import type { ChatRequest, Dialect, Message, ToolSpec } from '../protocol.ts';
import { toStrictSchema } from './strict-schema.ts';

// Making only these strict worked in mid-2026; DeepSeek now documents all or none (probe: strict-mixed).
const STRICT_ALLOWLIST = new Set(['glob', 'update_goal', 'update_plan']);

type ReasoningField = Dialect['reasoning_field'] | 'omitted';

const messageBytes: Record<ReasoningField, WeakMap<Message, Buffer>> = {
  reasoning_content: new WeakMap(),
  reasoning: new WeakMap(),
  omitted: new WeakMap(),
};
const textOnly = new WeakMap<Message, Message>();
const toolBytes = new WeakMap<readonly ToolSpec[], Record<string, Buffer>>();

// llama.cpp turns a bound into that many grammar rules, and refuses 2,000. Calls are checked against it locally.
const MAX_SENT_BOUND = 1999;

const IMAGE_LEFT_OUT = '[You cannot see this image: the host refused it. Tell the user if you need to.]';

const OPEN_MESSAGES = Buffer.from(',"messages":[');
const CLOSE = Buffer.from(']}');

/** The exact bytes to send. `messages` comes last, so each body extends the one before (probe: cache). */
export function requestBody({ settings, tools, messages }: ChatRequest): Buffer {
  const { dialect } = settings;
  const parameters = Object.entries({
    thinking: { type: 'enabled' },
    reasoning_effort: settings.effort,
    max_tokens: settings.max_tokens,
    stream: dialect.stream,
    stream_options: dialect.stream ? { include_usage: true } : undefined,
  }).filter(([name]) => !dialect.omit.includes(name));
  const parts: Buffer[] = [
    Buffer.from(
      toJson({ model: settings.model, ...Object.fromEntries(parameters), ...dialect.extra_body }).slice(0, -1),
    ),
  ];

  if (tools.length > 0) {
    const forms = toolBytes.get(tools) ?? {};
    toolBytes.set(tools, forms);
    const form = `${dialect.strict} ${dialect.local_bounds}`;
    parts.push((forms[form] ??= Buffer.from(`,"tools":${toJson(tools.map((tool) => wireTool(tool, dialect)))}`)));
  }

  parts.push(OPEN_MESSAGES);
  const field = dialect.omit.includes(dialect.reasoning_field) ? 'omitted' : dialect.reasoning_field;
  for (const [index, message] of messages.entries()) {
    const bytes = commaAndMessage(dialect.text_only ? withoutImages(message) : message, field);
    parts.push(index === 0 ? bytes.subarray(1) : bytes);
  }
  parts.push(CLOSE);
  return Buffer.concat(parts);
}

/** As one string, since a host that takes only text may refuse a list of parts too. */
function withoutImages(message: Message): Message {
  if (typeof message.content === 'string') return message;
  const parts = message.content.map((part) => ('text' in part ? part.text : IMAGE_LEFT_OUT));
  const plain = textOnly.get(message) ?? { ...message, content: parts.join('\n') };
  textOnly.set(message, plain);
  return plain;
}

function commaAndMessage(message: Message, field: ReasoningField): Buffer {
  const cache = messageBytes[message.role === 'assistant' ? field : 'omitted'];
  let bytes = cache.get(message);
  if (!bytes) {
    bytes = Buffer.from(`,${toJson(wireMessage(message, field))}`);
    cache.set(message, bytes);
  }
  return bytes;
}

/** Keys are written in one order, so a message rebuilt from the journal has the bytes that it had live. */
function wireMessage(message: Message, field: ReasoningField): object {
  const { role, content } = message;
  if (role === 'tool') return { role, tool_call_id: message.tool_call_id, content };
  if (role !== 'assistant') return { role, content };
  const calls = message.tool_calls?.map(({ id, type, function: { name, arguments: text } }) => ({
    id,
    type,
    function: { name, arguments: text },
  }));
  return {
    role,
    content,
    // Sent even when empty: without it, a tool loop is a 400 once the server forgets the call (probe: reasoning-replay).
    ...(field !== 'omitted' && { [field]: message.reasoning_content }),
    // An empty list is a 400 too.
    tool_calls: calls?.length ? calls : undefined,
  };
}

function withoutLargeBounds(schema: ToolSpec['parameters']): ToolSpec['parameters'] {
  const kept = (key: string, value: unknown): unknown =>
    (key === 'maxLength' || key === 'maxItems') && typeof value === 'number' && value > MAX_SENT_BOUND
      ? undefined
      : value;
  return JSON.parse(JSON.stringify(schema, kept)) as ToolSpec['parameters'];
}

function wireTool(
  { name, description, parameters: schema }: ToolSpec,
  { strict: mode, local_bounds }: Dialect,
): object {
  const parameters = local_bounds ? withoutLargeBounds(schema) : schema;
  const wanted = mode === 'all' || (mode === 'allowlist' && STRICT_ALLOWLIST.has(name));
  const strict = wanted ? toStrictSchema(parameters) : null;
  return {
    type: 'function',
    function: strict ? { name, description, parameters: strict, strict: true } : { name, description, parameters },
  };
}

/** One lone surrogate makes every later request a 400. `stringify` escapes exactly those, in keys and values alike. */
function toJson(value: object): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (escape) => (escape === '\\\\' ? escape : '\ufffd'));
}
