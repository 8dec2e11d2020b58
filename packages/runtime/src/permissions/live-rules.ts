import { messageOf } from '@orca/base';
import type { Rule } from '../config/claude-rules.ts';
import type { LoadedSettings } from '../config/load.ts';

/** The settings that take effect in the middle of a turn: permission rules and allowed hosts. */
export class LiveRules {
  /** The warnings that the config has already caused. */
  private said: string[];
  /** Claude Code's settings lie where a command can change or delete them, so their rules are never taken back. */
  private kept: Rule[] = [];

  constructor(
    private loaded: LoadedSettings,
    private readonly reload: () => Promise<LoadedSettings>,
    private readonly warn: (message: string) => void,
  ) {
    this.said = loaded.warnings;
  }

  get permissions(): Rule[] {
    return [...this.loaded.settings.permissions.rules, ...this.kept];
  }

  get noFullAuto(): string | undefined {
    return this.loaded.noFullAuto;
  }

  get network(): string[] {
    return this.loaded.settings.sandbox.network;
  }

  /** Called before each call, since a watcher's event could come after the call that a new rule should stop. */
  async refresh(): Promise<void> {
    if (!this.loaded.outdated()) return;
    const { said } = this;
    try {
      const before = this.permissions;
      this.loaded = await this.reload();
      const now = new Set(this.loaded.settings.permissions.rules.map((rule) => JSON.stringify(rule)));
      this.kept = before.filter((rule) => rule.origin && !now.has(JSON.stringify(rule)));
      this.said = this.loaded.warnings;
    } catch (error) {
      this.said = [`${messageOf(error)} The last good rules stay in force.`];
    }
    for (const message of this.said) if (!said.includes(message)) this.warn(message);
  }
}
