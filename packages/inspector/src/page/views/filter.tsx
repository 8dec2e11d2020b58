import type { VNode } from 'preact';

const MAX_CHARACTERS = 200;

interface FilterProps {
  label: string;
  value: string;
  onChange(this: void, value: string): void;
}

export function Filter({ label, value, onChange }: FilterProps): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={MAX_CHARACTERS}
      spellcheck={false}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}
