import { inert } from '@orca/protocol';
import type { ComponentChildren, VNode } from 'preact';
import type { SessionRow } from '../../server/protocol.ts';
import { formatUsd, toneOfRow } from '../format.ts';
import { formatAddress, type PageAddress } from '../replay/address.ts';

interface HeadingProps {
  session?: SessionRow;
  parent?: SessionRow;
  /** Where the user last was in the parent. */
  left?: PageAddress;
  children?: ComponentChildren;
}

export function Heading({ session, parent, left, children }: HeadingProps): VNode {
  if (!session) {
    return (
      <header class="bar heading">
        <h1>The session machine</h1>
      </header>
    );
  }
  const { id, kind, name, title, status, facts, cost_usd } = session;
  const hadPlace = left?.transition !== undefined || left?.task !== undefined;
  const back = formatAddress(hadPlace ? left : { ...left, id: parent?.id, child: id });
  return (
    <header class="bar heading">
      <div>
        {parent && (
          <a class="parent" href={back} title={inert(parent.title)}>
            {inert(parent.title)}
          </a>
        )}
        <h1 title={inert(title)}>{inert(title)}</h1>
        <span class="pill" data-tone={toneOfRow(session)}>
          {kind === 'session' ? status : `${kind} · ${status}`}
        </span>
        {children}
      </div>
      <p class="facts">{inert([id, formatUsd(cost_usd), ...facts, name].filter(Boolean).join(' · '))}</p>
    </header>
  );
}
