import { CHATTER } from '../guardrails/team.ts';

interface Exchange {
  between: [string, string];
  /** Messages in a row that answered the last one, or said the same again. */
  count: number;
  from: string;
  text: string;
  warned: Set<string>;
}

/** Counts the messages that go back and forth between two members while nothing else happens in the team. */
export class Chatter {
  /** The longest exchange since the last progress. */
  worst?: Exchange;
  readonly #exchanges = new Map<string, Exchange>();
  readonly #results = new Set<string>();

  count(from: string, to: string, text: string): void {
    const between = [from, to].sort() as [string, string];
    const exchange = this.#exchanges.get(String(between)) ?? { between, count: 0, from: '', text, warned: new Set() };
    if (exchange.from !== from || exchange.text === text) exchange.count++;
    this.#exchanges.set(String(between), Object.assign(exchange, { from, text }));
    if (exchange.count > (this.worst?.count ?? 0)) this.worst = exchange;
  }

  /** With `result`, it is progress only if nobody has had that result before. Past the limit, nothing is. */
  progress(result?: string): void {
    if (this.#results.has(result ?? '') || (this.worst?.count ?? 0) >= CHATTER.stopAt) return;
    if (result) this.#results.add(result);
    this.#exchanges.clear();
    this.worst = undefined;
  }
}
