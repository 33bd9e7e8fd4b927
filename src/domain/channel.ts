import * as z from "zod";
import type { Upload } from "./attachment";
import type { Forge } from "./forge";
import { type Directive, type Envelope, RemoteChannel } from "./trigger";

/** A message as its channel has read it, less our own mention. */
export interface Arrival extends Pick<
  Envelope,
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
  directive?: Extract<Directive, { action: "accept" }>;
  uploads?: Upload[];
  /** Its words exactly as they were typed, if they can be edited. With other words, the same key is an edit. */
  written?: string;
  /** When its words last changed, where the service tells that apart from other changes. */
  editedAt?: number;
  /** Who has changed its words, if that was not its sender. */
  editor?: string;
}

/** Where a channel puts what arrives. */
export interface Inbox {
  /** Nothing in this place from before this time is wanted. */
  since(place: string): number;
  /** False for what is too old, or stored with these words, which spares a channel the calls that complete a message. */
  wants(message: Pick<Arrival, "key" | "place" | "at" | "written" | "editedAt">): boolean;
  /** The newest of the threads that have a ticket which is not closed. */
  threads(): string[];
  /** Resolves once it is durable. Only then may the channel acknowledge it. */
  receive(arrival: Arrival): Promise<void>;
}

/** How far a channel has read, in its own terms. */
export const Cursor = z.record(z.string(), z.string());
export type Cursor = Partial<z.infer<typeof Cursor>>;

export interface Post extends Pick<Envelope, "thread" | "spot"> {
  /** Names this store among all that may speak in the thread. */
  install: string;
  /** With `install`, the same for each attempt and for no other post. */
  id: number;
  at: number;
  /** Markdown that nobody has vetted. The channel makes it inert, and fits it to its limit. */
  text: string;
  /** It is to be sent only if no other install has claimed the thread. */
  claim: boolean;
}

export interface Identity {
  /** What is read. With another, no cursor applies. */
  source: string;
  /** In words, for a person. */
  account: string;
  /** Those that the settings name. */
  places: string[];
  /** Those that a person could choose from. */
  offered?: { id: string; name: string }[];
  /** By the service's clock, where it tells. */
  now: number;
}

/** A source of triggers and a way to reply. Any call may reject, and is then made again later. */
export interface Channel {
  /** Names a connection that only one process may hold. */
  readonly exclusive?: string;
  /** How long it rests between catch-ups that nothing has asked for, if its service counts calls. */
  readonly restMs?: number;
  /** A test call. */
  check(): Promise<Identity>;
  /**
   * Hands over all that has come since the cursor, oldest first, and returns the next one. It may repeat itself.
   * A place that is closed to us goes to `warn`, and the others are read all the same.
   */
  catchUp(cursor: Cursor, inbox: Inbox, warn: (problem: string) => void): Promise<Cursor>;
  /** Hands over messages as they come, until the connection or the channel ends. `stir` asks for a catch-up. */
  listen?(inbox: Inbox, stir: () => void): Promise<void>;
  /** Sends nothing that it has sent before. */
  send?(post: Post): Promise<"sent" | "taken">;
  readonly forge?: Forge;
}

/** What a service's refusal means for the next attempt. */
export class ChannelError extends Error {
  override readonly name = "ChannelError";

  constructor(
    message: string,
    /** `final` if this very request can never succeed. */
    readonly outlook: { final?: boolean; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}

/** By its shape, since the channels are a bundle of their own, with its own copy of the class. */
export function outlookOf(error: unknown): ChannelError["outlook"] {
  return error instanceof Error && "outlook" in error ? (error.outlook as ChannelError["outlook"]) : {};
}

/** Whether it is a service's failure after which the same request may succeed. */
export function isTransient(error: unknown): boolean {
  return error instanceof Error && "outlook" in error && !outlookOf(error).final;
}

/** What is kept of a channel from its first connection on. */
export const ChannelState = z.object({
  source: z.string(),
  /** When it, and each of its places, was first watched. */
  since: z.number(),
  places: z.record(z.string(), z.number()),
  cursor: Cursor,
});
export type ChannelState = z.infer<typeof ChannelState>;

export const Health = z.object({
  channel: RemoteChannel,
  state: z.enum(["connecting", "connected", "down"]),
  /** The account, or why it is down. */
  detail: z.string(),
});
export type Health = z.infer<typeof Health>;

/** Who may ask for what. */
export interface Policy {
  /** Each allowed person's accounts, by name. */
  people: Record<string, string[]>;
  bots: string[];
  /** The places in which bugs are looked into unasked. */
  investigate: string[];
}
