import * as z from "zod";
import { Attachment } from "./attachment";
import { Base } from "./worktree";

export const MAX_MESSAGE_LENGTH = 100_000;

export const MessageText = z
  .string()
  .refine((text) => text.trim() !== "", "The message is empty. Say what you want done.")
  .refine(
    (text) => text.length <= MAX_MESSAGE_LENGTH,
    `The message is longer than ${MAX_MESSAGE_LENGTH.toLocaleString("en")} characters. Put the long part in a file and name the file.`,
  );

export const ChannelName = z.enum(["editor", "cli"]);
export type ChannelName = z.infer<typeof ChannelName>;

/** Where a reply can be sent. */
export const Address = z.object({ channel: ChannelName, thread: z.string() });
export type Address = z.infer<typeof Address>;

/** The sender's own decision, which spares the Router's model. */
export const Directive = z.discriminatedUnion("action", [
  z.object({ action: z.literal("accept") }),
  z.object({ action: z.literal("attach"), ticket: z.string() }),
]);
export type Directive = z.infer<typeof Directive>;

/** What a person can do with a held trigger, or instead of what was decided. */
export const Placement = z.union([Directive, z.object({ action: z.enum(["ignore", "retry"]) })]);
export type Placement = z.infer<typeof Placement>;

/** How the sender wants a ticket from this message done. */
export const Wishes = z.object({
  /** The Worker changes nothing until its plan is approved. */
  planFirst: z.boolean().optional(),
  /** The ticket whose result it waits for, and starts from. */
  after: z.string().optional(),
});
export type Wishes = z.infer<typeof Wishes>;

/** All that is known of a message but its text. */
export const Envelope = Address.extend({
  id: z.string(),
  /** Unique within the channel, so that a redelivery is recognised. */
  key: z.string(),
  place: z.string(),
  from: z.string(),
  directive: Directive.optional(),
  /** What the sender was looking at, and so where a ticket made from this message starts. */
  base: Base.optional(),
  attachments: z.array(Attachment).optional(),
  ...Wishes.shape,
});
export type Envelope = z.infer<typeof Envelope>;

export const Trigger = Envelope.extend({
  text: z.string(),
  at: z.number(),
  status: z.enum(["stored", "held", "evaluated"]),
  handedBack: z.object({ ticket: z.string(), reason: z.string() }).optional(),
});
export type Trigger = z.infer<typeof Trigger>;

export function addressOf({ channel, thread }: Address): Address {
  return { channel, thread };
}
