// The session view's keys, and the commands that they send.
import { isAtRest, type Mode } from '@orca/protocol';
import { messageOf } from '@orca/base';
import { listCommands } from '@orca/fleet/client';
import type { App, Screen, Setup } from '../app/app.ts';
import type { Frame, Scene } from '../app/chrome.ts';
import { Choice, decisionIn, decisionsFor } from '../input/choice.ts';
import { type CommandHelp, needsArgument } from '../input/completion.ts';
import type { Composer } from '../input/composer.ts';
import type { Key } from '../input/keys.ts';
import type { Picker } from '../input/picker.ts';
import { COMMANDS, parseCommand } from './commands.ts';
import { Conversation } from './conversation.ts';
import { sessionFrame } from './layout.ts';
import { answerPicker, planPicker } from './pickers.ts';
import { offerRewind } from './rewind.ts';
import { Search } from './search.ts';
import { teamView } from './team.ts';
import type { CommandContext } from './command-context.ts';
import { Viewport } from './viewport.ts';

const WHEEL_LINES = 3;
/** Shift+Tab cycles through these. It never enters full-auto, which has no sandbox. */
const NEXT_MODE: Record<Mode, Mode> = {
  suggest: 'auto-edit',
  'auto-edit': 'plan',
  plan: 'suggest',
  'full-auto': 'suggest',
};

export class SessionScreen implements Screen {
  readonly composer: Composer;
  readonly conversation: Conversation;
  /** Messages go out one at a time, so a second cannot overtake the first, or start a session of its own. */
  outbox: Promise<unknown>;
  private readonly viewport: Viewport;
  private readonly context: CommandContext;
  private readonly choice = new Choice();
  private readonly commands: CommandHelp[] = [...COMMANDS];
  private readonly sending: string[] = [];
  private expanded = false;
  private search?: Search;
  /** A picker that the user opened. */
  private opened?: Picker;
  /** The picker for the open question or the finished plan, which is its `subject`. */
  private offered?: { subject: object; picker: Picker };
  /** Whether the last key was an Esc with nothing to cancel. A second one then offers a rewind. */
  private escaped = false;
  /** The request that was open when the draft was begun. Text begun before a request is not an answer to it. */
  private draftAnswers?: string;

  constructor(
    private readonly app: App,
    setup: Setup,
    id?: string,
  ) {
    const conversation = (this.conversation = new Conversation(app, setup, id));
    this.outbox = conversation.loaded();
    this.viewport = new Viewport(conversation.transcript.blocks);
    this.composer = app.composer(this.commands, () => conversation.info.cwd);
    this.context = {
      app,
      conversation,
      pick: (picker) => (this.opened = picker),
      search: (query) => (this.search = new Search(this.viewport, query)),
    };
  }

  frame(scene: Scene): Frame {
    const { viewport, composer, expanded, repliesToRequest, search, picker } = this;
    const { id, info, transcript, userCommand, team, teammate } = this.conversation;
    const selected = info.approval && this.choice.selected(info.approval.id);
    // A running command is in the transcript already.
    const sending = this.sending[userCommand ? 1 : 0];
    const input = { composer, selected, repliesToRequest, search, picker, runsCommand: Boolean(userCommand) };
    const inTeam = team && { team: teamView(team, this.app.sessions), teammate };
    return sessionFrame(
      { id, info, sending, queued: transcript.queued, viewport, expanded, ...input, ...inTeam },
      scene,
    );
  }

  press(key: Key): void {
    const { app, composer, escaped } = this;
    const empty = !composer.draft.text;
    this.escaped = false;
    if (empty && key.text?.startsWith('/')) void this.readCommands();
    if (empty) this.draftAnswers = this.conversation.info.approval?.id;
    if (this.pressInSearch(key) || this.pressInPicker(key) || this.pressOnRequest(key) || this.scroll(key, empty))
      return;
    if (key.name === 'ctrl+c' && !empty) return composer.set('');
    if (key.name === 'ctrl+c' || (key.name === 'ctrl+d' && empty)) return app.quit();
    if (key.name === 'ctrl+f' && empty) return this.context.search('');
    if (key.name === 'up' && empty && this.conversation.transcript.queued.length)
      return this.enqueue(() => this.withdraw());
    const used = composer.press(key);
    if (used === 'submit') this.submit(composer.text);
    else if (!used && key.name === 'escape') this.escape(escaped);
    else if (!used) this.shortcut(key);
  }

  /** Sends the text or runs its command. If that fails, the text goes back to the editor. */
  submit(text: string, goal = false): void {
    const { app, composer, conversation } = this;
    const { approval, options } = conversation.info;
    const request = this.repliesToRequest ? approval?.id : undefined;
    const { images } = composer;
    // Only a `!` that is seen in the editor runs a command: not one in a folded paste, or in a prompt on the command line.
    const runs = composer.draft.text.startsWith('!');
    composer.set('');
    app.remember(text);
    this.viewport.jump('end');
    const deliver = async (): Promise<unknown> => {
      if (runs) return conversation.run(text.slice(1).trim());
      if (text.startsWith('/')) await this.readCommands();
      const command = parseCommand(text, this.commands);
      if (command) return command(this.context);
      if (!request)
        return conversation.send((/^\d+$/.test(text) && options[Number(text) - 1]) || text, { goal, images });
      const decision = decisionIn(text);
      const answer = decision ? { id: request, decision } : { id: request, decision: 'deny' as const, text };
      return conversation.tell({ type: 'answer', answer });
    };
    this.sending.push(text);
    this.enqueue(() =>
      deliver()
        .finally(() => this.sending.shift())
        .catch((error: unknown) => {
          // Do not restore a bare `/command`: there is nothing to correct, and later typing would be added to it.
          if (!COMMANDS.some((each) => !needsArgument(each) && text.trimEnd() === `/${each.name}`)) this.restore(text);
          throw error;
        }),
    );
  }

  /** Puts text back in the editor, before whatever has been typed since. */
  restore(text: string): void {
    this.composer.set([text, this.composer.text].filter(Boolean).join('\n'));
    this.draftAnswers = undefined;
  }

  /** Adds the project's commands and skills to the menu. A built-in command wins over one of the same name. */
  private async readCommands(): Promise<void> {
    const found = await listCommands(this.conversation.setup.cwd, this.app.client.env).catch(() => []);
    const added = found
      .filter(({ name }) => !COMMANDS.some((own) => own.name === name.toLowerCase()))
      .map(({ name, description, argumentHint }) => ({
        name,
        about: description,
        takes: argumentHint ? `[${argumentHint.replace(/^\[(.*)\]$/, '$1')}]` : undefined,
      }));
    this.commands.splice(COMMANDS.length, Infinity, ...added);
    if (this.composer.draft.text.startsWith('/') && this.composer.selected === 0) this.composer.refresh();
    this.app.redraw();
  }

  private enqueue(work: () => unknown): void {
    this.outbox = this.outbox.then(work).catch((error: unknown) => this.app.say(messageOf(error), 'bad'));
    this.app.attempt(() => this.outbox);
  }

  private get repliesToRequest(): boolean {
    const { approval } = this.conversation.info;
    return (
      approval?.kind === 'approval' && approval.id === this.draftAnswers && !/^[/!]/.test(this.composer.draft.text)
    );
  }

  private get picker(): Picker | undefined {
    const { info, planning } = this.conversation;
    const question = info.options.length > 0 ? info.approval : undefined;
    const subject = question ?? (planning.plan !== undefined && info.mode === 'plan' ? planning : undefined);
    if (this.opened || !subject || this.composer.draft.text) return this.opened;
    if (this.offered?.subject !== subject)
      this.offered = { subject, picker: question ? answerPicker(this.context, question.id) : planPicker(this.context) };
    return this.offered.picker;
  }

  private pressInSearch(key: Key): boolean {
    if (!this.search) return false;
    if (key.name === 'escape' || key.name === 'ctrl+c') this.search = undefined;
    else if (!this.scroll(key, false)) this.search.press(key);
    return true;
  }

  private pressInPicker(key: Key): boolean {
    const { picker } = this;
    if (!picker) return false;
    const chosen = picker.press(key);
    if (typeof chosen === 'object' || key.name === 'escape' || key.name === 'ctrl+c') this.opened = undefined;
    if (typeof chosen === 'object') this.app.attempt(() => chosen.run());
    return Boolean(chosen) || picker.modal;
  }

  private pressOnRequest(key: Key): boolean {
    const { app, conversation } = this;
    const { approval } = conversation.info;
    if (!approval) return false;
    const decision = this.choice.press(key, approval.id, this.composer.draft.text ? [] : decisionsFor(approval));
    if (typeof decision === 'string')
      app.attempt(() => conversation.tell({ type: 'answer', answer: { id: approval.id, decision } }));
    // The request is at the end of the transcript, and must be in view while it is answered.
    if (decision) this.viewport.jump('end');
    return Boolean(decision);
  }

  private scroll({ name }: Key, empty: boolean): boolean {
    const { viewport } = this;
    const by = { pageup: -viewport.page, pagedown: viewport.page, wheelup: -WHEEL_LINES, wheeldown: WHEEL_LINES }[name];
    if (by) viewport.scroll(by);
    else if (name === 'ctrl+home' || (name === 'home' && empty)) viewport.jump('start');
    else if (name === 'ctrl+end' || (name === 'end' && (empty || !viewport.following))) viewport.jump('end');
    else return false;
    return true;
  }

  private escape(again: boolean): void {
    const { app } = this;
    const { id, info, userCommand, transcript } = this.conversation;
    if (userCommand) userCommand.abort();
    else if (id && !isAtRest(info.state))
      this.enqueue(() => app.client.tell(id, { type: 'cancel' }).then(() => this.withdraw()));
    else if (again) app.attempt(() => offerRewind(this.context));
    else if (transcript.prompts.length > 0) {
      this.escaped = true;
      app.say('Press esc again to rewind.');
    }
  }

  /** Steering that the model has not been given goes back to the editor. */
  private async withdraw(): Promise<void> {
    const { id, transcript } = this.conversation;
    const texts = id && transcript.queued.length > 0 ? await this.app.client.tell(id, { type: 'withdraw' }) : [];
    if (texts.length > 0) this.restore(texts.join('\n'));
  }

  private shortcut({ name }: Key): void {
    const { app, conversation } = this;
    // A change of mode could allow the open request, which only its buttons may do.
    if (name === 'shift+tab' && !conversation.info.approval)
      this.enqueue(() => conversation.configure({ mode: NEXT_MODE[conversation.info.mode] }));
    if (name === 'ctrl+o') this.expanded = !this.expanded;
    if (name === 'ctrl+t') app.showTeam();
    if (name === 'ctrl+s') app.showDashboard();
    if (name === 'ctrl+r') app.attempt(() => app.showDiff(conversation.requireId()));
    if (name === 'ctrl+g') app.editOutside(this.composer);
  }
}
