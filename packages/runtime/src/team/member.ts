// What a team knows of a member's session, and how it gets one.
import type { CancelReason, Message, Payload, Role } from '@orca/protocol';
import type { JsonSchema } from '@orca/tools';
import type { Ledger } from '../ledger/ledger.ts';

export interface MemberSession {
  readonly id: string;
  readonly ledger: Ledger;
  readonly busy: boolean;
  receive(message: Message): Promise<unknown>;
  /** Starts a turn that reads its mail, or goes on with its work. */
  wake(): void;
  /** Has the call that waits for approval judged again. */
  reconsider(): void;
  flush(): Promise<void>;
  settled(): Promise<unknown>;
  stop(why?: CancelReason): Promise<void>;
  close(): Promise<void>;
}

export type Joined = Payload<'team.joined'>;

export interface MemberSetup {
  role?: Role;
  outputSchema?: JsonSchema;
}

/** Opens the sessions of one session's children. */
export interface Children {
  create(member: Joined, setup: MemberSetup): Promise<MemberSession>;
  /** Undefined: its journal is not here, as after a move to another worker. */
  reopen(member: Joined): Promise<MemberSession | undefined>;
}
