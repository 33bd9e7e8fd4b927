import type { ChannelState, IncomingMessage } from "../../domain/messages/channel";
import type { RemoteChannel } from "../../domain/messages/trigger";
import type { ChannelIdentity, ChannelInbox } from "../../ports/channel";
import type { Transaction } from "../../store/journal";
import { triggerKeyIfNew } from "../../store/message-versions";
import type { View } from "../../store/view";

const MAX_THREADS = 50;

/** Notes when a source, and each place that is new to it, was first watched. Nothing older is ever read. */
export function saveWatchStart(
  transaction: Transaction,
  channel: RemoteChannel,
  { source, places, now }: ChannelIdentity,
): void {
  const saved = transaction.view.channels.find(channel);
  const { since, cursor, places: known } = saved?.source === source ? saved : { since: now, cursor: {}, places: {} };
  const state: ChannelState = {
    source,
    since,
    places: Object.fromEntries(places.map((place) => [place, (known as ChannelState["places"])[place] ?? now])),
    cursor,
  };
  if (JSON.stringify(saved) !== JSON.stringify({ id: channel, ...state }))
    transaction.emit({ type: "channel.saved", channel, state });
}

export function createChannelInbox(
  view: View,
  channel: RemoteChannel,
  admit: (arrival: IncomingMessage) => Promise<void>,
): ChannelInbox {
  const inbox: ChannelInbox = {
    getWatchStart(place): number {
      const { since, places } = view.channels.get(channel);
      return places[place] ?? since;
    },
    wants: (message) =>
      (message.editedAt ?? message.at) >= inbox.getWatchStart(message.place) &&
      triggerKeyIfNew(view, channel, message) !== undefined,
    listActiveThreads(): string[] {
      const rows = view.subscriptions.lastChangedOfOpenTickets(channel, MAX_THREADS);
      return [...new Set(rows.map(({ thread }) => thread))];
    },
    receive: (arrival) => (inbox.wants(arrival) ? admit(arrival) : Promise.resolve()),
  };
  return inbox;
}
