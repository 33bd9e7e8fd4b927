import type { ChannelState, IncomingMessage } from "../../domain/messages/channel";
import type { RemoteChannel } from "../../domain/messages/trigger";
import type { ChannelIdentity, ChannelInbox } from "../../ports/channel";
import type { Transaction } from "../../store/journal";
import { triggerKeyIfNew } from "../../store/message-versions";
import type { View } from "../../store/view";

const MAX_THREADS = 50;

/** Saves when the channel's source, and each new place in it, was first watched. Nothing older is ever read. */
export function saveWatchStart({ view, emit }: Transaction, channel: RemoteChannel, identity: ChannelIdentity): void {
  const { source, now } = identity;
  const saved = view.channels.find(channel);
  const earlier = saved?.source === source ? saved : undefined;
  const places = Object.fromEntries(identity.places.map((place) => [place, earlier?.places[place] ?? now]));
  const state: ChannelState = { source, since: earlier?.since ?? now, places, cursor: earlier?.cursor ?? {} };
  if (JSON.stringify(saved) !== JSON.stringify({ id: channel, ...state }))
    emit({ type: "channel.saved", channel, state });
}

export function createChannelInbox(
  view: View,
  channel: RemoteChannel,
  receive: (message: IncomingMessage) => Promise<void>,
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
    receive: (message) => (inbox.wants(message) ? receive(message) : Promise.resolve()),
  };
  return inbox;
}
