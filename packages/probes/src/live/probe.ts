import type { Usage } from '@orca/provider';
import type { Lab } from './lab.ts';

export interface Finding {
  name: string;
  assumes: string;
  seen: string;
  /** Null when the probe could not tell, as with a wrong key. */
  agrees: boolean | null;
  /** The setting to change, when there is one. */
  advice?: string;
  usage: Usage;
}

export type Observation = Pick<Finding, 'seen' | 'agrees' | 'advice'>;

export interface Probe {
  name: string;
  assumes: string;
  /** The most that it sends: how many chat requests, and the size of the largest. */
  spends(runs: number): { requests: number; promptTokens: number; maxTokens: number };
  run(lab: Lab): Promise<Observation>;
}
