import * as z from "zod";
import type { Upload } from "./attachment";
import { RemoteChannel, type RoutingDirective, type TriggerMetadata } from "./trigger";

/** A channel has read this message, and has removed the leading mention of Superagent. */
export interface IncomingMessage extends Pick<
  TriggerMetadata,
  "key" | "place" | "thread" | "spot" | "url" | "confidential" | "issue" | "pull"
> {
  /** The message was written at this time. */
  at: number;
  /** The sender has the form `channel:account`. */
  sender: string;
  /** Gives the service's view of the sender. `owner` is the owner of the channel's token, and counts as the user. */
  trust?: "owner" | "writer" | "unverified";
  bot?: boolean;
  text: string;
  addressed: boolean;
  /** The message comments on a pull request's changes. */
  review?: boolean;
  background?: string;
  directive?: Extract<RoutingDirective, { action: "accept" }>;
  uploads?: Upload[];
  /** Holds the text exactly as typed, if messages can be edited. A known key with a different text is an edit. */
  written?: string;
  /** The text last changed at this time, if the service tells that apart from other changes. */
  editedAt?: number;
  /** Names whoever edited the text, if that was not the sender. */
  editor?: string;
}

/** A cursor records how far a channel has read, in the channel's own terms. */
export const ChannelCursor = z.record(z.string(), z.string());
export type ChannelCursor = Partial<z.infer<typeof ChannelCursor>>;

/** This state is saved from a channel's first connection on. */
export const ChannelState = z.object({
  source: z.string(),
  /** The channel was first watched at `since`, and each place at its time in `places`. */
  since: z.number(),
  places: z.record(z.string(), z.number()),
  cursor: ChannelCursor,
});
export type ChannelState = z.infer<typeof ChannelState>;

export const ChannelHealth = z.object({
  channel: RemoteChannel,
  state: z.enum(["connecting", "connected", "down"]),
  /** Names the account, or says why the channel is down. */
  detail: z.string(),
});
export type ChannelHealth = z.infer<typeof ChannelHealth>;

/** Says who may ask for work. */
export interface SenderPolicy {
  /** Maps each allowed person's name to their accounts. */
  people: Record<string, string[]>;
  bots: string[];
  /** In these places, a reported bug is investigated without anyone asking. */
  investigate: string[];
}
