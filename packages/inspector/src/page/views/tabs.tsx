import type { VNode } from 'preact';

interface TabsProps<Name> {
  label: string;
  names: readonly Name[];
  chosen: Name;
  onChoose(this: void, name: NoInfer<Name>): void;
}

export function Tabs<Name extends string>({ label, names, chosen, onChoose }: TabsProps<Name>): VNode {
  return (
    <nav class="buttons" aria-label={label}>
      {names.map((name) => (
        <button key={name} type="button" data-tab={name} aria-pressed={name === chosen} onClick={() => onChoose(name)}>
          {name}
        </button>
      ))}
    </nav>
  );
}
