import type { ServerResponse } from 'node:http';
import { messageOf } from '@orca/base';
import type { Client } from '@orca/fleet/client';
import type { BatchSummary, Summary } from '@orca/protocol';
import { openStream } from './event-stream.ts';
import type { Messages } from './protocol.ts';
import type { Recording, Recordings } from './recordings.ts';
import { toRows } from './rows.ts';
import { TeamFeed } from './team-feed.ts';
import { BEGINNING } from './transition-index.ts';

/** Streams the list, and the index of the journal `id` with its team's. One stream carries all, as browsers allow only six. */
export function feedPage(response: ServerResponse, client: Client, recordings: Recordings, id?: string): void {
  let news: { listed?: boolean; recording?: Recording; problem?: string } = {};
  const list: { sessions?: Summary[]; batches?: BatchSummary[] } = {};
  let position = BEGINNING;
  const team = new TeamFeed(recordings, () => wake());
  const wake = openStream<Messages>(response, (send) => {
    const { listed, recording, problem } = news;
    news = {};
    if (listed && list.sessions && list.batches) send('sessions', toRows(list.sessions, list.batches));
    if (recording) send('index', recording.index.since(position));
    const teamNews = team.next(recording);
    if (teamNews) send('team', teamNews);
    if (problem) send('problem', problem);
    position = recording?.index.position ?? position;
  });
  const tell = (more: typeof news): void => {
    Object.assign(news, more);
    wake();
  };
  const relist = (more: typeof list): void => {
    Object.assign(list, more);
    tell({ listed: true });
  };

  const stops = [
    client.watch((sessions) => relist({ sessions })),
    client.batches.watch((batches) => relist({ batches })),
    () => team.stop(),
  ];
  response.on('close', () => stops.forEach((stop) => stop()));
  if (id === undefined) return;
  stops.push(
    recordings.view(id, {
      onChange: (recording) => tell({ recording }),
      onError: (error) => tell({ problem: messageOf(error) }),
    }),
  );
}
