import type { ChannelCursor, IncomingMessage } from "../domain/messages/channel";
import type { TriggerMetadata } from "../domain/messages/trigger";
import type { Forge } from "./forge";

/** Where a channel puts what arrives. */
export interface ChannelInbox {
  /** Nothing in this place from before this time is wanted. */
  getWatchStart(place: string): number;
  /** False for what is too old, or stored with these words, which spares a channel the calls that complete a message. */
  wants(message: Pick<IncomingMessage, "key" | "place" | "at" | "written" | "editedAt">): boolean;
  /** The newest of the threads that have a ticket which is not closed. */
  listActiveThreads(): string[];
  /** Resolves once it is durable. Only then may the channel acknowledge it. */
  receive(arrival: IncomingMessage): Promise<void>;
}

export interface OutgoingMessage extends Pick<TriggerMetadata, "thread" | "spot"> {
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

export interface ChannelIdentity {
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
  readonly exclusiveConnection?: string;
  /** How long it rests between catch-ups that nothing has asked for, if its service counts calls. */
  readonly pollIntervalMs?: number;
  /** A test call. */
  testConnection(): Promise<ChannelIdentity>;
  /**
   * Hands over all that has come since the cursor, oldest first, and returns the next one. It may repeat itself.
   * A place that is closed to us goes to `warn`, and the others are read all the same.
   */
  catchUp(cursor: ChannelCursor, inbox: ChannelInbox, warn: (problem: string) => void): Promise<ChannelCursor>;
  /** Hands over messages as they come, until the connection or the channel ends. `stir` asks for a catch-up. */
  listen?(inbox: ChannelInbox, stir: () => void): Promise<void>;
  /** Sends nothing that it has sent before. */
  send?(post: OutgoingMessage): Promise<"sent" | "taken">;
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
export function getRetryOutlook(error: unknown): ChannelError["outlook"] {
  return error instanceof Error && "outlook" in error ? (error.outlook as ChannelError["outlook"]) : {};
}

/** Whether it is a service's failure after which the same request may succeed. */
export function isTransientChannelError(error: unknown): boolean {
  return error instanceof Error && "outlook" in error && !getRetryOutlook(error).final;
}
