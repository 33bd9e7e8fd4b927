import type { ChannelCursor, IncomingMessage } from "../domain/messages/channel";
import type { TriggerMetadata } from "../domain/messages/trigger";
import type { Forge } from "./forge";

/** A channel delivers the messages that it reads to this inbox. */
export interface ChannelInbox {
  /** Returns the time at which the place was first watched. Older messages are not wanted. */
  getWatchStart(place: string): number;
  /** Returns false for a message that is too old or already stored, so that the channel need not fetch the rest of it. */
  wants(message: Pick<IncomingMessage, "key" | "place" | "at" | "written" | "editedAt">): boolean;
  /** Lists the newest threads that have a ticket which is not closed. */
  listActiveThreads(): string[];
  /** Resolves once the message is durable. Only then may the channel acknowledge the message. */
  receive(message: IncomingMessage): Promise<void>;
}

/** A PNG file. */
export interface OutgoingPicture {
  name: string;
  bytes: Buffer;
}

export interface OutgoingMessage extends Pick<TriggerMetadata, "thread" | "spot"> {
  /** Identifies this installation of Superagent among all that may post in the thread. */
  install: string;
  /** `install` and `id` together identify the message, and are the same for each attempt to send it. */
  id: number;
  at: number;
  /** The text is unchecked Markdown. The channel must sanitize it, and fit it to the service's limit. */
  text: string;
  /** A channel sends these with the text if its service takes them. The text says where else to see them. */
  pictures?: OutgoingPicture[];
  /** If true, the message is sent only if no other installation has claimed the thread. */
  claim: boolean;
}

export interface ChannelIdentity {
  /** Identifies what the channel reads. When the source changes, the saved cursor is dropped. */
  source: string;
  /** The account's name is shown to people. */
  account: string;
  /** The settings name these places. */
  places: string[];
  /** A person could choose from these places during set-up. */
  offered?: { id: string; name: string }[];
  /** The current time comes from the service's clock, if the service reports one. */
  now: number;
}

/** A source of triggers and a way to reply. Any call may reject, and is then made again later. */
export interface Channel {
  /** Names a connection that only one process may hold at a time. */
  readonly exclusiveConnection?: string;
  /** A channel whose service limits calls sets this pause between routine catch-ups. */
  readonly pollIntervalMs?: number;
  testConnection(): Promise<ChannelIdentity>;
  /**
   * Delivers every message since the cursor, oldest first, and returns the next cursor. Repeats are harmless.
   * A place that cannot be read is reported to `warn`, and the other places are still read.
   */
  catchUp(cursor: ChannelCursor, inbox: ChannelInbox, warn: (problem: string) => void): Promise<ChannelCursor>;
  /** Delivers messages as they come, until the connection drops or the channel is closed. */
  listen?(inbox: ChannelInbox, requestCatchUp: () => void): Promise<void>;
  /** Never sends a message twice. Returns `taken` if another installation has claimed the thread. */
  send?(message: OutgoingMessage): Promise<"sent" | "taken">;
  readonly forge?: Forge;
}

/** A service has refused a request. `outlook` says whether and when to try again. */
export class ChannelError extends Error {
  override readonly name = "ChannelError";

  constructor(
    message: string,
    /** `final` means that this request can never succeed. */
    readonly outlook: { final?: boolean; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}

/** Avoids `instanceof ChannelError`, because the channels are a separate bundle with their own copy of the class. */
export function getRetryOutlook(error: unknown): ChannelError["outlook"] {
  return error instanceof Error && "outlook" in error ? (error.outlook as ChannelError["outlook"]) : {};
}

export function isTransientChannelError(error: unknown): boolean {
  return error instanceof Error && "outlook" in error && !getRetryOutlook(error).final;
}
