import type { ChannelHealth } from "../../domain/messages/channel";
import type { View } from "../../store/view";

/** Whether a host has anything left to do, now or once a person has answered. A result that awaits review is not work. */
export function hasOpenWork(view: View, channels: ChannelHealth[]): boolean {
  return (
    view.tickets.countActive() > 0 ||
    view.triggers.oldestStored() !== undefined ||
    view.mergeQueue.all().length > 0 ||
    channels.some(({ channel }) => view.replies.oldestUndelivered(channel, []) !== undefined)
  );
}
