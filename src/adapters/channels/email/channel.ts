import { ImapFlow, type MailboxObject } from "imapflow";
import { createTransport } from "nodemailer";
import type { ChannelCursor } from "../../../domain/messages/channel";
import { getErrorCode, getErrorMessage } from "../../../lib/errors";
import { findProxy } from "../../../lib/proxy";
import { truncate } from "../../../lib/text";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import { CHANNEL_TIMEOUT_MS, type ChannelDeps, holdConnection } from "../connection";
import { serviceUnreachableError } from "../errors";
import { RateLimiter } from "../rate-limiter";
import type { EmailSettings } from "../settings";
import { MailReplyTarget, OWN_ID_PREFIX, parseMail } from "./parse";

const MAX_TEXT_CHARS = 100_000;
/** Of a larger mail only this much is read, which holds its text and its first attachments. */
const MAX_MAIL_BYTES = 20_000_000;
const SMTP_LOGIN_REQUIRED = 530;
/** The libraries' error codes for a server that accepts the connection, and then does not greet. */
const NO_GREETING_CODES = ["EPROTOCOL", "GREETING_TIMEOUT", "ClosedAfterConnectText", "ClosedAfterConnectTLS"];
const DAY_MS = 86_400_000;
/** IMAP's IDLE command is renewed this often, which reveals a connection that has silently died. */
const MAX_IDLE_MS = 240_000;
const DEFAULT_PORTS: Record<string, number> = { "imaps:": 993, "imap:": 143, "smtps:": 465, "smtp:": 587 };

interface MailServerOptions {
  host: string;
  port: number;
  /** Whether the connection is TLS from its start. */
  secure: boolean;
  /** Only a server on this machine, such as a mail bridge, is used without TLS. */
  isPlainText: boolean;
  proxy?: string;
  auth: { user: string; pass: string };
}

export class EmailChannel implements Channel {
  readonly exclusiveConnection: string;
  private readonly smtpLimiter: RateLimiter;

  constructor(
    private readonly settings: EmailSettings,
    private readonly deps: ChannelDeps,
  ) {
    this.exclusiveConnection = `the mailbox ${settings.address.toLowerCase()}`;
    this.smtpLimiter = new RateLimiter(deps, (error) => toChannelError("The SMTP server", error, settings.smtp));
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { address, imap, folder } = this.settings;
    // A mail's time of arrival is in whole seconds.
    const now = Math.floor(this.deps.clock.now() / 1000) * 1000;
    await this.withMailbox(() => Promise.resolve());
    await this.smtpLimiter.run(() => this.createSmtpClient().verify());
    return { source: `${imap} ${address} ${folder}`, account: address, places: [], now };
  }

  listen(_inbox: ChannelInbox, requestCatchUp: () => void): Promise<void> {
    return this.withMailbox((client) =>
      holdConnection(this.deps.signal, (end) => {
        client.on("exists", requestCatchUp).on("close", () => end());
        client.idle().catch(() => end());
        requestCatchUp();
        return () => client.close();
      }),
    );
  }

  catchUp(cursor: ChannelCursor, inbox: ChannelInbox): Promise<ChannelCursor> {
    return this.withMailbox(async (client, { uidValidity, uidNext }) => {
      const validity = String(uidValidity);
      const lastUid = cursor.validity === validity ? Number(cursor.uid) : 0;
      const watchStart = inbox.getWatchStart(`email:${this.settings.address.toLowerCase()}`);
      // With no UID to continue from, the search is by date. Message-IDs then show which mails are stored already.
      const query = lastUid > 0 ? { uid: `${lastUid + 1}:*` } : { since: new Date(watchStart - DAY_MS) };
      const uids = await client.search(query, { uid: true });
      if (!uids) throw new ChannelError("The IMAP server refused to search the folder.");
      // A range that ends in * always includes the newest mail, even if its UID is below the start of the range.
      for (const uid of uids.filter((found) => found > lastUid).sort((a, b) => a - b)) {
        const fields = { internalDate: true, source: { maxLength: MAX_MAIL_BYTES } };
        const { source, internalDate } = (await client.fetchOne(String(uid), fields, { uid: true })) || {};
        const at = new Date(internalDate ?? 0).getTime();
        if (!source || at < watchStart) continue;
        // Anyone can send mail, so a mail that cannot be parsed must not hold up the rest.
        const mail = await parseMail(source, `${validity} ${uid}`, this.settings).catch(() => undefined);
        if (mail) await inbox.receive({ ...mail, at });
      }
      return { validity, uid: String(uids.reduce((a, b) => Math.max(a, b), uidNext - 1)) };
    });
  }

  /** SMTP cannot say whether it has a mail already. A second copy has the same Message-ID, so mailboxes show only one. */
  async send({ install, id, spot, text, pictures = [] }: OutgoingMessage): Promise<"sent"> {
    const { address } = this.settings;
    const { to, subject, references } = MailReplyTarget.parse(JSON.parse(spot ?? "{}"));
    const mail = {
      from: { name: "Superagent", address },
      to: { name: "", address: to },
      subject: /^re:/i.test(subject) ? subject : `Re: ${subject}`,
      messageId: `${OWN_ID_PREFIX}${install}.${id}@${address.split("@")[1]}>`,
      inReplyTo: references.at(-1),
      references,
      headers: { "Auto-Submitted": "auto-replied", "X-Auto-Response-Suppress": "All" },
      text: truncate(text, MAX_TEXT_CHARS),
      attachments: pictures.map(({ name, bytes }) => ({ filename: name, content: bytes, contentType: "image/png" })),
    };
    await this.smtpLimiter.run(() => this.createSmtpClient().sendMail(mail), { isWrite: true });
    return "sent";
  }

  private createSmtpClient(): ReturnType<typeof createTransport> {
    const { isPlainText, ...server } = this.getServerOptions(this.settings.smtp);
    const timeout = CHANNEL_TIMEOUT_MS;
    const timeouts = { connectionTimeout: timeout, greetingTimeout: timeout, socketTimeout: timeout };
    return createTransport({ ...server, ...timeouts, requireTLS: !isPlainText, ignoreTLS: isPlainText });
  }

  /** Runs `work` on a new IMAP connection. The folder is opened read-only, so no mail is marked as read. */
  private async withMailbox<T>(work: (client: ImapFlow, mailbox: MailboxObject) => Promise<T>): Promise<T> {
    const { isPlainText, ...server } = this.getServerOptions(this.settings.imap);
    const doSTARTTLS = server.secure ? undefined : !isPlainText;
    const client = new ImapFlow({ ...server, doSTARTTLS, logger: false, maxIdleTime: MAX_IDLE_MS });
    // An error event needs no handling, because each also rejects a command or closes the connection.
    client.on("error", () => undefined);
    try {
      await client.connect();
      return await work(client, await client.mailboxOpen(this.settings.folder, { readOnly: true }));
    } catch (error) {
      throw error instanceof ChannelError ? error : toChannelError("The IMAP server", error, this.settings.imap);
    } finally {
      client.close();
    }
  }

  private getServerOptions(url: string): MailServerOptions {
    const { protocol, hostname: host, port: givenPort } = new URL(url);
    const { user = this.settings.address, password } = this.settings;
    const secure = protocol.endsWith("s:");
    const isPlainText = !secure && ["127.0.0.1", "localhost"].includes(host);
    const port = Number(givenPort) || Number(DEFAULT_PORTS[protocol]);
    const proxy = findProxy(`${protocol}//${host}:${port}`)?.href;
    return { host, port, secure, isPlainText, proxy, auth: { user, pass: password } };
  }
}

function toChannelError(server: string, error: unknown, url: string): ChannelError {
  const details = error as Partial<Record<string, unknown>> & { responseCode?: number; responseText?: string };
  const { authenticationFailed, code, library, responseCode = 0, responseText } = details;
  if (authenticationFailed || code === "EAUTH")
    return new ChannelError(`${server} refused the user name or the password. Many providers want an app password.`);
  // nodemailer replaces the code of a TLS error, but keeps OpenSSL's `library` field.
  if (!responseCode && (library === "SSL routines" || NO_GREETING_CODES.includes(getErrorCode(error) ?? "")))
    return new ChannelError(
      `${server} at ${url} did not answer as a mail server does. Check the host, the port, and whether the address should use TLS (imaps:// or smtps://).`,
    );
  if (!responseCode && !responseText) return serviceUnreachableError(server, error, url);
  const final = responseCode >= (code === "EENVELOPE" ? 500 : 550) && responseCode !== SMTP_LOGIN_REQUIRED;
  return new ChannelError(`${server} answered: ${responseText ?? getErrorMessage(error)}`, { final });
}
