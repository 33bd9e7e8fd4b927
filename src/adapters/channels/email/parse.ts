import { convert } from "html-to-text";
import PostalMime, { type Address, type Email } from "postal-mime";
import * as z from "zod";
import type { IncomingMessage } from "../../../domain/messages/channel";
import { joinParagraphs, toOneLine } from "../../../lib/text";
import type { EmailSettings } from "../settings";
import { isMailAuthenticated } from "./authentication";
import { splitQuotedText } from "./quoted-text";

export const OWN_MESSAGE_ID_PREFIX = "<superagent.";
const MAX_REFERENCES = 20;
const MAX_HTML_CHARS = 1_000_000;

/** What a reply needs. It goes to From, and never to Reply-To, which nobody has vouched for. */
export const MailReplyTarget = z.object({ to: z.string(), subject: z.string(), references: z.array(z.string()) });

/** Undefined if it is our own, or was not sent to our address. `name` stands in for a missing Message-ID. */
export async function parseMail(
  source: Buffer,
  name: string,
  settings: EmailSettings,
): Promise<Omit<IncomingMessage, "at"> | undefined> {
  const mail = await PostalMime.parse(source, { attachmentEncoding: "base64" });
  const { messageId: key = name, subject = "", from, attachments } = mail;
  const us = settings.address.toLowerCase();
  const names = (list: Address[] = []): boolean =>
    list.flatMap((one) => one.group ?? one).some(({ address }) => address.toLowerCase() === us);
  if (key.startsWith(OWN_MESSAGE_ID_PREFIX) || !from?.address || !(names(mail.to) || names(mail.cc))) return undefined;
  const earlier = [...new Set(`${mail.references} ${mail.inReplyTo}`.match(/<[^<>\s]+>/g))];
  const references = [...new Set([earlier[0] ?? key, ...earlier.slice(-MAX_REFERENCES), key])].filter(
    (id) => id !== name,
  );
  const answersUs = earlier.some((id) => id.startsWith(OWN_MESSAGE_ID_PREFIX));
  const { own, quoted } = splitQuotedText(
    mail.text ?? convert((mail.html ?? "").slice(0, MAX_HTML_CHARS), { wordwrap: false }),
  );
  return {
    key,
    place: `email:${us}`,
    thread: `email:${earlier[0] ?? key}`,
    spot: JSON.stringify({ to: from.address, subject: toOneLine(subject, 300), references }),
    sender: `email:${from.address.toLowerCase()}`,
    trust: isMailAuthenticated(mail, settings.authenticatedBy) ? undefined : "unverified",
    bot: isAutomatic(mail) || undefined,
    // The subject of an answer or a forward is someone else's.
    text: joinParagraphs(earlier.length === 0 && !/^(re|fwd?|回复|转发)[:：]/i.test(subject) && subject, own),
    addressed: names(mail.to),
    background: answersUs ? undefined : quoted,
    uploads: attachments.map(({ filename, content }) => ({
      name: filename ?? "attachment",
      base64: content as string,
    })),
  };
}

/** Bounces, absence notes and lists (RFC 3834). */
function isAutomatic({ headers }: Email): boolean {
  return headers.some(
    ({ key, value }) =>
      (key === "auto-submitted" && !/^no\b/i.test(value)) ||
      (key === "return-path" && value.trim() === "<>") ||
      (key === "precedence" && /bulk|list|junk|auto_reply/i.test(value)) ||
      (key === "content-type" && /^multipart\/report/i.test(value)) ||
      ["list-id", "x-autoreply", "x-autorespond"].includes(key),
  );
}
