import { plural } from '@orca/base';
import { inert } from '@orca/protocol';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { SessionRow } from '../../server/protocol.ts';
import { formatNumber, formatUsd, toneOfRow } from '../format.ts';
import { formatAddress } from '../replay/address.ts';
import { type ListedRow, listRows } from '../session-list.ts';
import { Filter } from './filter.tsx';
import { Name } from './name.tsx';
import { Rows } from './rows.tsx';

interface SessionsProps {
  sessions?: SessionRow[];
  chosen?: string;
  /** A row was clicked. */
  onOpen(this: void): void;
}

export function Sessions({ sessions, chosen, onOpen }: SessionsProps): VNode {
  const [filter, setFilter] = useState('');
  const [folds, setFolds] = useState<ReadonlyMap<string, boolean>>(new Map());
  const rows = useMemo(() => listRows(sessions ?? [], { filter, folds, chosen }), [sessions, filter, folds, chosen]);
  if (!sessions?.length) {
    return (
      <nav class="sessions">
        {sessions && (
          <p class="hint">
            No sessions yet. Start one with <code>orca exec</code> or <code>orca spawn</code>, and it appears here.
          </p>
        )}
      </nav>
    );
  }
  const toggle = (at: number): void => {
    const { root, folded } = rows[at] as ListedRow;
    setFolds(new Map(folds).set(root.id, !folded));
  };
  return (
    <nav class="sessions">
      <Filter label="Filter sessions" value={filter} onChange={setFilter} />
      <Rows
        label="Sessions"
        empty="No session matches."
        count={rows.length}
        rowHeight={46}
        pinned={rows.findLastIndex(({ live }) => live) + 1}
        current={rows.findIndex(({ session }) => session.id === chosen)}
        currentKey={`${chosen} ${filter}`}
        row={(at) => <Row {...(rows[at] as ListedRow)} onOpen={onOpen} onToggle={() => toggle(at)} />}
        onMove={(at) => location.assign(formatAddress({ id: rows[at]?.session.id }))}
        onEnter={toggle}
      />
    </nav>
  );
}

type RowProps = ListedRow & Record<'onOpen' | 'onToggle', () => void>;

function Row({ session, size, folded, onOpen, onToggle }: RowProps): VNode {
  const { id, kind, title, name, depth, status, busy, needs_user, cost_usd } = session;
  return (
    <>
      <a
        href={formatAddress({ id })}
        title={inert(title)}
        tabIndex={-1}
        data-depth={depth}
        data-tone={toneOfRow(session)}
        style={{ '--depth': depth }}
        onClick={onOpen}
      >
        <i class={needs_user ? 'dot asking' : busy ? 'dot busy' : 'dot'} />
        <span class="title">{name ? <Name name={name} /> : inert(title)}</span>
        <small class={needs_user ? 'asking' : undefined}>{kind === 'session' ? status : `${kind} · ${status}`}</small>
        <small>{formatUsd(cost_usd)}</small>
      </a>
      {depth === 0 && size > 0 && (
        <button
          type="button"
          class="fold"
          tabIndex={-1}
          aria-expanded={!folded}
          aria-label={`${folded ? 'Unfold' : 'Fold'} ${plural(size, 'session')}`}
          onClick={onToggle}
        >
          {formatNumber(size)}
        </button>
      )}
    </>
  );
}
