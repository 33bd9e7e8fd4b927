import * as z from "zod";
import { Base } from "../tickets/worktree";
import { Attachment } from "./attachment";

export const MAX_MESSAGE_LENGTH = 100_000;

export const MessageText = z
  .string()
  .refine((text) => text.trim() !== "", "The message is empty. Say what you want done.")
  .refine(
    (text) => text.length <= MAX_MESSAGE_LENGTH,
    `The message is longer than ${MAX_MESSAGE_LENGTH.toLocaleString("en")} characters. Put the long part in a file and name the file.`,
  );

/** Those in which the person who runs Superagent speaks. */
export const LocalChannel = z.enum(["editor", "cli"]);
export type LocalChannel = z.infer<typeof LocalChannel>;

/** Those that the settings connect. */
export const RemoteChannel = z.enum(["github", "gitlab", "feishu", "slack", "email", "schedule"]);
export type RemoteChannel = z.infer<typeof RemoteChannel>;

export const ChannelName = z.enum([...LocalChannel.options, ...RemoteChannel.options]);
export type ChannelName = z.infer<typeof ChannelName>;

/** The person who runs Superagent, on whichever channel. */
export const LOCAL_USER = "user";

/** Where a reply can be sent. `spot` is a place within the thread, in the channel's own terms. */
export const ReplyAddress = z.object({ channel: ChannelName, thread: z.string(), spot: z.string().optional() });
export type ReplyAddress = z.infer<typeof ReplyAddress>;

export const BOARD_ADDRESS: ReplyAddress = { channel: "editor", thread: "board" };

export const Sender = z.object({
  /** The channel, a colon, and its name for the account. */
  id: z.string(),
  /** `unverified` is an email whose From may be forged. */
  standing: z.enum(["allowed", "stranger", "unverified"]),
  bot: z.boolean().optional(),
});
export type Sender = z.infer<typeof Sender>;

/** The sender's own decision, which spares the Router's model. */
export const RoutingDirective = z.discriminatedUnion("action", [
  z.object({ action: z.literal("accept"), title: z.string().optional() }),
  z.object({ action: z.literal("attach"), ticket: z.string() }),
]);
export type RoutingDirective = z.infer<typeof RoutingDirective>;

/** What a person can do with a held trigger, or instead of what was decided. */
export const ManualRouting = z.union([RoutingDirective, z.object({ action: z.enum(["ignore", "retry"]) })]);
export type ManualRouting = z.infer<typeof ManualRouting>;

/** How the sender wants a ticket from this message done. */
export const TicketOptions = z.object({
  /** The Worker changes nothing until its plan is approved. */
  planFirst: z.boolean().optional(),
  /** The ticket whose result it waits for, and starts from. */
  after: z.string().optional(),
  specialist: z.string().optional(),
});
export type TicketOptions = z.infer<typeof TicketOptions>;

/** All that is known of a message but its text. */
export const TriggerMetadata = ReplyAddress.extend({
  id: z.string(),
  /** Unique within the channel, so that a redelivery is recognised. */
  key: z.string(),
  place: z.string(),
  from: z.string(),
  directive: RoutingDirective.optional(),
  /** What the sender was looking at, and so where a ticket made from this message starts. */
  base: Base.optional(),
  attachments: z.array(Attachment).optional(),
  ...TicketOptions.shape,
  /** Absent on the local channels. */
  sender: Sender.optional(),
  /** It was not addressed to us. */
  overheard: z.boolean().optional(),
  /** A bug that it mentions may be looked into, unasked. */
  investigable: z.boolean().optional(),
  /** It came from a channel with a picture, when the Worker's model took none. The acknowledgement says so. */
  picturesUnseen: z.boolean().optional(),
  /** A review or a failed check of a ticket's own pull request. */
  feedback: z.boolean().optional(),
  /** Fewer people may read it than may read a pull request. */
  confidential: z.boolean().optional(),
  /** The ticket whose specialist wrote it, on behalf of `from`. */
  handedOver: z.string().optional(),
  url: z.string().optional(),
  /** The issue that it is, or the pull request that it was made on. */
  issue: z.number().optional(),
  pull: z.number().optional(),
  /** Of the words as their sender wrote them, on a channel where they can be edited. */
  digest: z.string().optional(),
  editedAt: z.number().optional(),
  /** It is a newer version `of` that trigger. */
  edit: z.object({ of: z.string() }).optional(),
});
export type TriggerMetadata = z.infer<typeof TriggerMetadata>;

export const Trigger = TriggerMetadata.extend({
  text: z.string(),
  /** What it refers to, in other people's words. */
  background: z.string().optional(),
  at: z.number(),
  status: z.enum(["stored", "held", "evaluated"]),
  handedBack: z.object({ ticket: z.string(), reason: z.string() }).optional(),
  /** Its sender was a stranger when it came. */
  admitted: z.boolean().optional(),
});
export type Trigger = z.infer<typeof Trigger>;

export function isLocalChannel({ channel }: Pick<ReplyAddress, "channel">): boolean {
  return channel === "editor" || channel === "cli";
}

/** Whose words they are, for a reader. */
export function describeAuthor({ from, handedOver }: TriggerMetadata): string {
  return handedOver ? `ticket ${handedOver}` : from;
}

export function isSenderAllowed({ sender }: Pick<TriggerMetadata, "sender">): boolean {
  return !sender || sender.standing === "allowed";
}

/** Whether a ticket that a remote channel's trigger makes goes to a pull request by itself. */
export function mayPublish({ channel, confidential }: TriggerMetadata): boolean {
  return channel !== "schedule" && !confidential;
}

/** A schedule cannot be answered, and automatic mail must not be. */
export function getReplyAddress({ channel, thread, spot, sender }: TriggerMetadata): ReplyAddress {
  if (channel === "schedule" || (channel === "email" && sender?.bot)) return { channel: "editor", thread };
  return { channel, thread, spot };
}
