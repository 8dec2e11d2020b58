/** Does what a message asks. Its first records are written together with the message's receipt. */
export type Obey = () => unknown;

interface Owner<Message> {
  /** The ids of the messages that the journal has a receipt for. */
  received: ReadonlySet<string>;
  recordReceipt(message: Message): void;
  /** Forces the journal to the disk. */
  flush(message: Message): Promise<void>;
}

/** Obeys each message once, however often it is sent, across restarts too. */
export class Mailbox<Message extends { id: string }> {
  constructor(private readonly owner: Owner<Message>) {}

  /**
   * `accept` checks the message, and throws to refuse it. If it gives nothing to obey, no receipt is needed. Resolves
   * with what obeying gave, once the journal holds that. A repeat gives undefined.
   */
  async deliver(message: Message, accept: () => Promise<Obey | undefined> | Obey | undefined): Promise<unknown> {
    const { owner } = this;
    const accepted = owner.received.has(message.id) ? undefined : accept();
    // A message that needs no waiting is obeyed in this very tick, so that two such keep their order.
    const obey = accepted instanceof Promise ? await accepted : accepted;
    let result: unknown;
    if (obey && !owner.received.has(message.id)) {
      const obeying = obey();
      // The receipt ends the write, so one that a power cut tears never says that a lost message was obeyed.
      owner.recordReceipt(message);
      result = await obeying;
    }
    await owner.flush(message);
    return result;
  }
}
