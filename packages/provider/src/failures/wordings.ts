// How hosts word their refusals. Nothing depends on a host's name: a wording counts whoever sends it.

/** A pattern in which WINDOW and PROMPT stand for counts of tokens. */
function sized(wording: RegExp): RegExp {
  const count = (name: string): string => `(?<${name.toLowerCase()}>\\d[\\d,]{0,14})`;
  return new RegExp(wording.source.replace(/WINDOW|PROMPT/g, count), 'i');
}

/** The request does not fit the model's window. */
export const OVERFLOWS = [
  /maximum context length|maximum model length/, // DeepSeek, OpenRouter, vLLM
  /context[ _]length[ _]exceeded|input tokens? exceed|prompt (is )?too long/,
  /exceed\w{0,3} (\S{1,20} ){0,4}context (size|length|window)/, // llama.cpp
  /range of input length should be \[\d+, ?WINDOW\]/, // DashScope
  /prompt_tokens \(PROMPT\) must be less than max_seq_len \(WINDOW\)/, // SiliconFlow
  /input \(PROMPT tokens\) is longer than the model's context length/, // SGLang
  /model's context length is only/, // vLLM
  /greater than max_model_len\D{0,20}WINDOW/, // vLLM, of max_tokens alone
].map(sized);

/** Where else an overflow's text gives its numbers. */
export const SIZES = [
  /(?:context (?:length|size|window)|model length)(?: is| of)?(?: only)? \(?WINDOW/,
  /> WINDOW maximum/,
  /PROMPT (?:in the messages|input tokens|of text input|tokens >)/,
  /(?:resulted in|request \() ?PROMPT tokens/,
].map(sized);

/** Might be an overflow in a wording that is not listed above. */
export const ABOUT_SIZE = /token|length|too (long|large|big)|长度|过长/i;

/** A 402 that no wait will cure, whatever headers a gateway adds (DeepSeek). */
export const NO_BALANCE = /insufficient balance/i;

/** A 402 that a lower `max_tokens` would avoid (OpenRouter). */
export const AFFORDABLE = /can only afford (\d+)/i;

/** The model cannot reason at all, so both parameters that ask for it must go (Ollama). */
export const CANNOT_THINK = /does not support thinking/i;

/** The model takes only text. llama.cpp and Ollama say so with a 500, and OpenRouter with a 404. */
export const NO_IMAGES =
  /image[ _]inputs?\b|\bimage_url\b|not (?:a )?(?:multi-?modal|vision|VLM)\b|only supports? text|not support (?:images?|vision|multi-?modal)/i;

export const CONTENT_RISK = /content exists risk|content[ _](filter|policy|management)|data_inspection_failed/i;
export const UNKNOWN_MODEL =
  /supported api model names|\bmodel\b.{0,100}(not exist|not found|not a valid)|(unknown|invalid|unsupported|no such) model\b|not a valid model/i;
export const BUSY = /too busy|overloaded|capacity|unable to start processing/i;

export const REJECTION =
  /unknown|unrecogni[sz]ed|unsupported|unexpected|invalid|disabled|extra (input|field)|not (\w+ )?(support|permit|allow|accept|implement|available)|must be|should be/i;
export const STRICT_REJECTION =
  /\bstrict\b|tool parameters schema|function parameters schema|invalid schema|required propert|additionalProperties|object with no properties/i;
export const OUTPUT_CAP =
  /(?:range[^[(]{0,40}[[(]\d+, ?|between \d+ and |less than or equal to |at most |<= ?|max_tokens\W{0,3}\d+ > |(?:maximum|limit|exceed|greater than)\D{0,40})(\d[\d,]*)/i;
