import * as z from "zod";
import { formatInteger } from "../../lib/text";
import { Base } from "../tickets/worktree";
import { Attachment } from "./attachment";

export const MAX_MESSAGE_LENGTH = 100_000;

export const MessageText = z
  .string()
  .refine((text) => text.trim() !== "", "The message is empty. Say what you want done.")
  .refine(
    (text) => text.length <= MAX_MESSAGE_LENGTH,
    `The message is longer than ${formatInteger(MAX_MESSAGE_LENGTH)} characters. Put the long part in a file and name the file.`,
  );

/** The person who runs Superagent speaks in the local channels. */
export const LocalChannel = z.enum(["editor", "cli"]);
export type LocalChannel = z.infer<typeof LocalChannel>;

/** The settings connect the remote channels. */
export const RemoteChannel = z.enum(["github", "gitlab", "feishu", "slack", "email", "schedule"]);
export type RemoteChannel = z.infer<typeof RemoteChannel>;

export const ChannelName = z.enum([...LocalChannel.options, ...RemoteChannel.options]);
export type ChannelName = z.infer<typeof ChannelName>;

/** In a chat, replies are short, and an allowed person's message can state a rule for the team's memory. */
export const CHAT_CHANNELS: ChannelName[] = ["feishu", "slack"];

/** The person who runs Superagent has this name on every channel. */
export const LOCAL_USER = "user";

/** `spot` locates a reply within the thread, in the channel's own terms. */
export const ReplyAddress = z.object({ channel: ChannelName, thread: z.string(), spot: z.string().optional() });
export type ReplyAddress = z.infer<typeof ReplyAddress>;

export const BOARD_ADDRESS: ReplyAddress = { channel: "editor", thread: "board" };

export const Sender = z.object({
  /** The id has the form `channel:account`. */
  id: z.string(),
  /** `unverified` marks an email whose From address may be forged. */
  standing: z.enum(["allowed", "stranger", "unverified"]),
  bot: z.boolean().optional(),
});
export type Sender = z.infer<typeof Sender>;

/** The sender has said what to do with the message, so the Router's model is not asked. */
export const RoutingDirective = z.discriminatedUnion("action", [
  z.object({ action: z.literal("accept"), title: z.string().optional() }),
  z.object({ action: z.literal("attach"), ticket: z.string() }),
]);
export type RoutingDirective = z.infer<typeof RoutingDirective>;

/** A person can choose this for a held trigger, or in place of what was decided. */
export const ManualRouting = z.union([RoutingDirective, z.object({ action: z.enum(["ignore", "retry"]) })]);
export type ManualRouting = z.infer<typeof ManualRouting>;

export const AgentName = z
  .string()
  .regex(/^[\w.-]{1,40}$/, "expected an agent's name: letters, digits, dots and dashes");

/** The sender sets these options for a ticket that is made from the message. */
export const TicketOptions = z.object({
  /** The Worker changes nothing until its plan is approved. */
  planFirst: z.boolean().optional(),
  /** The new ticket waits for this ticket's result, and starts from its files. */
  after: z.string().optional(),
  specialist: z.string().optional(),
  /** This outside agent does the work. */
  agent: AgentName.optional(),
});
export type TicketOptions = z.infer<typeof TicketOptions>;

/** Holds all that is known about a message except its text. */
export const TriggerMetadata = ReplyAddress.extend({
  id: z.string(),
  /** The key is unique within the channel, so that a message which is delivered twice is recognised. */
  key: z.string(),
  place: z.string(),
  from: z.string(),
  directive: RoutingDirective.optional(),
  /** The sender was looking at these files, so a ticket that is made from the message starts from them. */
  base: Base.optional(),
  attachments: z.array(Attachment).optional(),
  ...TicketOptions.shape,
  /** Messages on the local channels have no `sender`. */
  sender: Sender.optional(),
  /** The message was not addressed to Superagent. */
  overheard: z.boolean().optional(),
  /** A bug that the message mentions may be investigated without anyone asking. */
  investigable: z.boolean().optional(),
  /** The message has a picture that the Worker's model cannot see. The acknowledgement says so. */
  picturesUnseen: z.boolean().optional(),
  /** The message is a review or a failed check of a ticket's own pull request. */
  feedback: z.boolean().optional(),
  /** Fewer people may read the message than may read a pull request. */
  confidential: z.boolean().optional(),
  /** This ticket's specialist wrote the message, on behalf of `from`. */
  handedOver: z.string().optional(),
  url: z.string().optional(),
  /** The message is this issue, or was made on the pull request `pull`. */
  issue: z.number().optional(),
  pull: z.number().optional(),
  /** Holds a hash of the text as it was typed, on a channel where messages can be edited. */
  digest: z.string().optional(),
  editedAt: z.number().optional(),
  /** The message is a newer version of the trigger `of`. */
  edit: z.object({ of: z.string() }).optional(),
});
export type TriggerMetadata = z.infer<typeof TriggerMetadata>;

export const Trigger = TriggerMetadata.extend({
  text: z.string(),
  /** Holds other people's words that the message refers to. */
  background: z.string().optional(),
  at: z.number(),
  status: z.enum(["stored", "held", "evaluated"]),
  handedBack: z.object({ ticket: z.string(), reason: z.string() }).optional(),
  /** The sender was a stranger when the message came, and was allowed afterwards. */
  admitted: z.boolean().optional(),
});
export type Trigger = z.infer<typeof Trigger>;

export function isLocalChannel({ channel }: Pick<ReplyAddress, "channel">): boolean {
  return channel === "editor" || channel === "cli";
}

export function describeAuthor({ from, handedOver }: TriggerMetadata): string {
  return handedOver ? `ticket ${handedOver}` : from;
}

export function isSenderAllowed({ sender }: Pick<TriggerMetadata, "sender">): boolean {
  return !sender || sender.standing === "allowed";
}

/** A message that was admitted came from a stranger, and a bot passes on what anyone has made it say. */
export function mayBeFromStranger(trigger: Trigger): boolean {
  return !isSenderAllowed(trigger) || trigger.admitted === true || trigger.sender?.bot === true;
}

/** Returns true if a ticket from this remote trigger gets a pull request without anyone asking. */
export function mayPublish({ channel, confidential }: TriggerMetadata): boolean {
  return channel !== "schedule" && !confidential;
}

/** A schedule cannot be answered and automatic mail must not be, so replies to those go to the editor. */
export function getReplyAddress({ channel, thread, spot, sender }: TriggerMetadata): ReplyAddress {
  if (channel === "schedule" || (channel === "email" && sender?.bot)) return { channel: "editor", thread };
  return { channel, thread, spot };
}
