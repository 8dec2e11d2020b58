import type { Environment } from '@orca/base';
import type { ToolContext } from '@orca/tools';
import type { SessionJournal } from '../journal/session-store.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Recorder } from '../ledger/recorder.ts';
import type { Site } from '../site/site.ts';
import type { LiveRules } from './live-rules.ts';

/** How far an authorized call may reach. */
export type Reach = Pick<ToolContext, 'confinement' | 'hidden' | 'withheld' | 'view'>;

/** The mode, rules and grants of the session that the user started. They hold for all its children. */
export interface Authority {
  readonly ledger: Readonly<Pick<Ledger, 'header' | 'setup' | 'turn' | 'turns' | 'grants'>>;
  readonly rules: LiveRules;
  /** Why no command can be confined, if none can. The user is warned once. */
  sandboxProblem(): Promise<string | undefined>;
  /** Whether the user has let this project's verifier, installs and setup run where no sandbox works. */
  agreedToNoSandbox(): boolean;
}

/** What permissions know of the session that makes a call. */
export interface Caller extends Recorder {
  readonly home: string;
  readonly cwd: string;
  readonly env: Environment;
  readonly journal: SessionJournal;
  readonly site: Site;
  readonly root: Authority;
}
