import { OrcaError } from '@orca/base';

export const LIMITS = { teammates: 8, tasks: 256, waiting_messages: 64, message_bytes: 64 << 10 };

/** A call that would take the team past a limit. The message is for the model. */
export class OverLimit extends OrcaError {
  readonly numbers: Record<string, number>;

  constructor(name: keyof typeof LIMITS, count: number, message: string) {
    super(message);
    this.numbers = { [name]: count, limit: LIMITS[name] };
  }
}

/** `count` is what there would be after the call. */
export function checkLimit(name: keyof typeof LIMITS, count: number, refusal: (limit: number) => string): void {
  if (count > LIMITS[name]) throw new OverLimit(name, count, refusal(LIMITS[name]));
}
