import * as z from "zod";
import type { Upload } from "./attachment";
import { RemoteChannel, type RoutingDirective, type TriggerMetadata } from "./trigger";

/** A message as its channel has read it, less our own mention. */
export interface IncomingMessage extends Pick<
  TriggerMetadata,
  "key" | "place" | "thread" | "spot" | "url" | "confidential" | "issue" | "pull"
> {
  /** When it was written. */
  at: number;
  /** The channel, a colon, and its name for the account. */
  sender: string;
  /** What the service knows of the sender. The `owner` of its token is the user. */
  trust?: "owner" | "writer" | "unverified";
  bot?: boolean;
  text: string;
  addressed: boolean;
  /** It comments on a pull request's changes. */
  review?: boolean;
  background?: string;
  directive?: Extract<RoutingDirective, { action: "accept" }>;
  uploads?: Upload[];
  /** Its words exactly as they were typed, if they can be edited. With other words, the same key is an edit. */
  written?: string;
  /** When its words last changed, where the service tells that apart from other changes. */
  editedAt?: number;
  /** Who has changed its words, if that was not its sender. */
  editor?: string;
}

/** How far a channel has read, in its own terms. */
export const ChannelCursor = z.record(z.string(), z.string());
export type ChannelCursor = Partial<z.infer<typeof ChannelCursor>>;

/** What is kept of a channel from its first connection on. */
export const ChannelState = z.object({
  source: z.string(),
  /** When it, and each of its places, was first watched. */
  since: z.number(),
  places: z.record(z.string(), z.number()),
  cursor: ChannelCursor,
});
export type ChannelState = z.infer<typeof ChannelState>;

export const ChannelHealth = z.object({
  channel: RemoteChannel,
  state: z.enum(["connecting", "connected", "down"]),
  /** The account, or why it is down. */
  detail: z.string(),
});
export type ChannelHealth = z.infer<typeof ChannelHealth>;

/** Who may ask for what. */
export interface SenderPolicy {
  /** Each allowed person's accounts, by name. */
  people: Record<string, string[]>;
  bots: string[];
  /** The places in which bugs are looked into unasked. */
  investigate: string[];
}
