// A request body, as DeepSeek is sent it, arranged for reading.

interface Message {
  role: string;
  content?: unknown;
  reasoning_content?: string;
  reasoning?: string;
  tool_calls?: { function: { name: string; arguments: string } }[];
}

export interface RequestBody {
  messages: Message[];
  tools?: { function: { name: string } }[];
}

export interface RequestMessage {
  role: string;
  reasoning: string;
  text: string;
  /** Added since the model last spoke. */
  fresh: boolean;
}

export function readRequest({ messages, tools = [], ...rest }: RequestBody): {
  settings: string;
  tools: string;
  entries: RequestMessage[];
} {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  return {
    settings: Object.entries(rest)
      .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
      .join('\n'),
    tools: tools.map((tool) => tool.function.name).join(', '),
    entries: messages.map(({ role, content, reasoning_content, reasoning, tool_calls = [] }, at) => {
      const calls = tool_calls.map((call) => `${call.function.name} ${call.function.arguments}`);
      const words = typeof content === 'string' ? content : content ? JSON.stringify(content) : '';
      return {
        role,
        reasoning: reasoning_content ?? reasoning ?? '',
        text: [words, ...calls].filter(Boolean).join('\n'),
        fresh: at > lastReply && role !== 'system',
      };
    }),
  };
}
