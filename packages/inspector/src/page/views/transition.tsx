// The parts of the details pane that a session and a batch share.
import { inert } from '@orca/protocol';
import type { ComponentChildren, VNode } from 'preact';
import { formatNumber, toneOf } from '../format.ts';
import { formatAddress } from '../replay/address.ts';
import type { Notice } from '../replay/notices.ts';
import { actorOf, type Transition } from '../replay/replay.ts';
import { Name } from './name.tsx';
import { Text } from './text.tsx';

export function TransitionFacts({ transition }: { transition: Transition }): VNode {
  const { from, to, event, guard, numbers = {}, at_ms, machine } = transition;
  const decided = Object.entries(numbers).map(([name, value]) => [name, formatNumber(value)]);
  return (
    <>
      <header class="bar">
        <i class="dot" data-tone={toneOf(to)} />
        <h2>
          {machine && <Name name={`${actorOf(transition)}: `} />}
          {to}
        </h2>
        <time class="facts" title={new Date(at_ms).toString()}>
          {new Date(at_ms).toTimeString().slice(0, 8)}
        </time>
      </header>
      <Facts facts={{ from, event, guard: guard ?? '–', ...Object.fromEntries(decided) }} />
    </>
  );
}

/** Those with no value are left out. */
export function Facts({ facts }: { facts: Record<string, string | undefined> }): VNode {
  return (
    <dl>
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{inert(value)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function NoticeCard({ title, text, mood, child, children }: Notice & { children?: ComponentChildren }): VNode {
  return (
    <section class="notice" data-mood={mood}>
      <h3>{inert(title)}</h3>
      <Text text={text} prose />
      {children}
      {child && <a href={formatAddress({ id: child })}>Open child {child}</a>}
    </section>
  );
}
