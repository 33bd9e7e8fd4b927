import { convert } from "html-to-text";
import PostalMime, { type Address, type Email } from "postal-mime";
import * as z from "zod";
import type { IncomingMessage } from "../../../domain/messages/channel";
import { joinParagraphs, toOneLine } from "../../../lib/text";
import type { EmailSettings } from "../settings";
import { isMailAuthenticated } from "./authentication";
import { splitQuotedText } from "./quoted-text";

/** The start of the Message-ID of every mail that Superagent sends. */
export const OWN_ID_PREFIX = "<superagent.";
const MAX_REFERENCES = 20;
const MAX_HTML_CHARS = 1_000_000;

/** What a reply needs, stored as a message's `spot`. A reply goes to From, since Reply-To is not authenticated. */
export const MailReplyTarget = z.object({ to: z.string(), subject: z.string(), references: z.array(z.string()) });

/** Returns undefined for Superagent's own mail, and for mail with no sender or without Superagent in To or Cc. */
export async function parseMail(
  source: Buffer,
  fallbackId: string,
  settings: EmailSettings,
): Promise<Omit<IncomingMessage, "at"> | undefined> {
  const mail = await PostalMime.parse(source, { attachmentEncoding: "base64" });
  const { messageId: key = fallbackId, subject = "", from } = mail;
  const ownAddress = settings.address.toLowerCase();
  const includesUs = (recipients: Address[] = []): boolean =>
    recipients.flatMap((entry) => entry.group ?? entry).some(({ address }) => address.toLowerCase() === ownAddress);
  if (key.startsWith(OWN_ID_PREFIX) || !from?.address || !(includesUs(mail.to) || includesUs(mail.cc)))
    return undefined;
  const earlierIds = [...new Set(`${mail.references} ${mail.inReplyTo}`.match(/<[^<>\s]+>/g))];
  const rootId = earlierIds[0] ?? key;
  const references = [...new Set([rootId, ...earlierIds.slice(-MAX_REFERENCES), key])].filter(
    (id) => id !== fallbackId,
  );
  const body = mail.text ?? convert((mail.html ?? "").slice(0, MAX_HTML_CHARS), { wordwrap: false });
  const { own, quoted } = splitQuotedText(body);
  // The subject of a reply or a forward was written by someone else.
  const hasOwnSubject = earlierIds.length === 0 && !/^(re|fwd?|回复|转发)[:：]/i.test(subject);
  return {
    key,
    place: `email:${ownAddress}`,
    thread: `email:${rootId}`,
    spot: JSON.stringify({ to: from.address, subject: toOneLine(subject, 300), references }),
    sender: `email:${from.address.toLowerCase()}`,
    trust: isMailAuthenticated(mail, settings.authenticatedBy) ? undefined : "unverified",
    bot: isAutomatic(mail) || undefined,
    text: joinParagraphs(hasOwnSubject && subject, own),
    addressed: includesUs(mail.to),
    background: earlierIds.some((id) => id.startsWith(OWN_ID_PREFIX)) ? undefined : quoted,
    uploads: mail.attachments.map((file) => ({ name: file.filename ?? "attachment", base64: file.content as string })),
  };
}

/** Whether a mail is a bounce, an out-of-office note, or from a mailing list (RFC 3834). */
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
