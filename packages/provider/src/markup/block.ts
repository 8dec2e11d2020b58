import { isObject, parseJson } from '@orca/base';
import type { RawCall, ToolSpec } from '../protocol.ts';
import { SEPARATOR, type Tag } from './tags.ts';

interface Invoke {
  name: string;
  marked: boolean;
  /** Each parameter's value, as JSON. */
  parameters: Map<string, string>;
}

/** Raw text that runs to a closing tag: a parameter's value, JSON in place of parameters, or a whole V3 call. */
interface Value {
  opener: Tag;
  closer: '/parameter' | '/invoke' | '/call';
  text: string;
}

/** One unbroken run of tool-call markup, read token by token. */
export class Block {
  raw = '';
  readonly calls: Omit<RawCall, 'id'>[] = [];
  /** False while it could be some other XML: it has no marker, and names no offered tool. */
  isMarkup = false;
  readonly #tools: readonly ToolSpec[];
  #damaged = false;
  #invoke: Invoke | undefined;
  #value: Value | undefined;

  constructor(tools: readonly ToolSpec[]) {
    this.#tools = tools;
  }

  /** Whether everything that it began is finished and understood. */
  get sound(): boolean {
    return !this.#damaged && !this.#invoke && !this.#value;
  }

  /** Returns false, taking nothing, for a token that is prose again. */
  take(token: string, tag: Tag | undefined): boolean {
    if (this.#value) this.#takeValue(this.#value, token, tag);
    else if (tag) this.#takeTag(tag);
    else if (this.#invoke?.parameters.size === 0 && token.trimStart().startsWith('{')) {
      this.#value = { opener: { kind: 'wrapper', marked: this.#invoke.marked }, closer: '/invoke', text: token };
    } else if (token.trim() && token !== '</think>') return false;
    this.raw += token;
    return true;
  }

  #takeTag(tag: Tag): void {
    this.isMarkup ||= tag.marked;
    switch (tag.kind) {
      case 'invoke':
        this.#damaged ||= this.#invoke !== undefined;
        this.#invoke = { name: tag.name, marked: tag.marked, parameters: new Map() };
        this.isMarkup ||= this.#tool(tag.name) !== undefined;
        break;
      case 'parameter':
        this.#damaged ||= !this.#invoke || this.#invoke.parameters.has(tag.name);
        if (this.isMarkup) this.#value = { opener: tag, closer: '/parameter', text: '' };
        break;
      case 'call':
        this.#value = { opener: tag, closer: '/call', text: '' };
        break;
      case '/invoke': {
        const members = [...(this.#invoke?.parameters ?? [])].map(([name, json]) => `${JSON.stringify(name)}:${json}`);
        this.#closeInvoke(`{${members.join(',')}}`);
        break;
      }
      case 'damaged':
        this.#damaged = true;
        break;
      default:
        // Inside an invoke, a spare closer may mean that the value before it was cut short.
        this.#damaged ||= this.#invoke !== undefined;
    }
  }

  #takeValue(value: Value, token: string, tag: Tag | undefined): void {
    // Under a marked opener, a plain `</parameter>` is part of the file being written.
    const structural = tag && (tag.marked || !value.opener.marked);
    if (!structural || tag.kind !== value.closer) {
      // A lost closer would make this value swallow what follows it.
      // V3's tokens have no part in DSML, so in a parameter they are text.
      const foreign = value.opener.kind === 'parameter' && (tag?.kind === 'call' || tag?.kind === '/call');
      this.#damaged ||= structural === true && tag.kind !== 'wrapper' && !foreign;
      value.text += token;
      return;
    }
    this.#value = undefined;
    const { opener, text } = value;
    if (opener.kind === 'parameter') {
      const isString = opener.string ?? this.#declaresString(opener.name);
      this.#invoke?.parameters.set(
        opener.name,
        isString || parseJson(text) === undefined ? JSON.stringify(text) : text.trim(),
      );
    } else if (opener.kind === 'call') this.#closeV3Call(text);
    else this.#closeInvoke(text.trim());
  }

  /** V3.1 wrote `name<sep>{…}`; V3 and R1 wrote `function<sep>name`, then the JSON in a fence. */
  #closeV3Call(text: string): void {
    const [head = '', ...rest] = text.split(SEPARATOR);
    const tail = rest.length === 1 ? (rest[0] ?? '').trim() : '';
    const fenced = /^([\w-]+)\s*```(?:json)?(.*)```$/s.exec(tail);
    this.#invoke = { name: fenced?.[1] ?? head.trim(), marked: true, parameters: new Map() };
    this.#closeInvoke((fenced?.[2] ?? tail).trim());
  }

  #closeInvoke(json: string): void {
    const invoke = this.#invoke;
    this.#invoke = undefined;
    if (!invoke) return;
    // A marked call to an unknown tool is still a call: refusing it by name teaches the model more than silence.
    const name = this.#tool(invoke.name)?.name ?? (invoke.marked ? invoke.name : '');
    if (name && isObject(parseJson(json))) this.calls.push({ name, arguments: json });
    else this.#damaged = true;
  }

  #tool(name: string): ToolSpec | undefined {
    const lower = name.toLowerCase();
    return (
      this.#tools.find((tool) => tool.name === name) ?? this.#tools.find((tool) => tool.name.toLowerCase() === lower)
    );
  }

  #declaresString(parameter: string): boolean {
    const properties = this.#tool(this.#invoke?.name ?? '')?.parameters.properties;
    const schema = isObject(properties) ? properties[parameter] : undefined;
    return !isObject(schema) || schema.type === 'string';
  }
}
