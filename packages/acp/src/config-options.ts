// What an editor may choose for a thread. An editor that shows these hides the modes, so the mode is among them.
import { RequestError, type SessionConfigOption, type SessionModeState } from '@agentclientprotocol/sdk';
import { EFFORTS, type Flags, MODES, type Mode } from '@orca/protocol';
import { priceTable, type Settings } from '@orca/runtime';

export type Choices = Pick<Flags, 'model' | 'effort'> & { mode: Mode };

const MODE_LABELS: Record<Mode, { name: string; description: string }> = {
  suggest: { name: 'Suggest', description: 'Asks before each change and command.' },
  'auto-edit': { name: 'Auto-edit', description: 'Edits the project and runs sandboxed commands unasked.' },
  'full-auto': { name: 'Full auto', description: 'Never asks, and runs commands with no sandbox.' },
  plan: { name: 'Plan', description: 'Reads and plans, and changes nothing.' },
};

export function modeState(currentModeId: Mode): SessionModeState {
  return { currentModeId, availableModes: MODES.map((id) => ({ id, ...MODE_LABELS[id] })) };
}

/** A profile's host serves its own models. Otherwise, those with a price are the ones that Orca knows of. */
function modelsOf(settings: Settings, current: string): string[] {
  const priced = settings.profile ? [] : Object.keys(priceTable(settings));
  return [...new Set([...priced, settings.model, settings.fallback_model ?? current, current])];
}

export function configOptions(choices: Choices, settings: Settings): SessionConfigOption[] {
  const { mode, model = settings.model, effort = settings.reasoning_effort } = choices;
  const plain = (values: readonly string[]): { value: string; name: string }[] =>
    values.map((value) => ({ value, name: value }));
  const modes = modeState(mode).availableModes.map(({ id, name, description }) => ({ value: id, name, description }));
  const models = plain(modelsOf(settings, model));
  return [
    { type: 'select', id: 'mode', name: 'Mode', category: 'mode', currentValue: mode, options: modes },
    { type: 'select', id: 'model', name: 'Model', category: 'model', currentValue: model, options: models },
    {
      type: 'select',
      id: 'effort',
      name: 'Effort',
      category: 'thought_level',
      currentValue: effort,
      options: plain(EFFORTS),
    },
  ];
}

export function readChoice(id: string, value: unknown, { model }: Choices, settings: Settings): Partial<Choices> {
  function among<Value extends string>(values: readonly Value[]): Value {
    const found = values.find((each) => each === value);
    if (found) return found;
    const message = `There is no ${id} "${String(value)}". Use one of: ${values.join(', ')}.`;
    throw RequestError.invalidParams(undefined, message);
  }
  if (id === 'mode') return { mode: among(MODES) };
  if (id === 'model') return { model: among(modelsOf(settings, model ?? settings.model)) };
  if (id === 'effort') return { effort: among(EFFORTS) };
  throw RequestError.invalidParams(undefined, `There is no option "${id}". Use one of: mode, model, effort.`);
}
