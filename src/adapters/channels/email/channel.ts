import { ImapFlow } from "imapflow";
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
import {
  CHANNEL_TIMEOUT_MS,
  type ChannelDeps,
  holdConnection,
  RateLimiter,
  serviceUnreachableError,
} from "../rate-limiter";
import type { EmailSettings } from "../settings";
import { MailReplyTarget, OWN_MESSAGE_ID_PREFIX, parseMail } from "./parse";

const MAX_TEXT_CHARS = 100_000;
/** A larger mail is read up to here, which leaves its words and its first attachments. */
const MAX_MAIL_BYTES = 20_000_000;
const SMTP_LOGIN_REQUIRED = 530;
/** The libraries' codes for a server that takes the connection, and then does not greet. */
const NO_GREETING_CODES = ["EPROTOCOL", "GREETING_TIMEOUT", "ClosedAfterConnectText", "ClosedAfterConnectTLS"];
const DAY_MS = 86_400_000;
/** Renewing IDLE shows a connection that has died in silence. */
const MAX_IDLE_MS = 240_000;

export class EmailChannel implements Channel {
  readonly exclusiveConnection: string;
  private readonly pace: RateLimiter;

  constructor(
    private readonly settings: EmailSettings,
    private readonly lifetime: ChannelDeps,
  ) {
    this.exclusiveConnection = `the mailbox ${settings.address.toLowerCase()}`;
    this.pace = new RateLimiter(lifetime, (error) => toChannelError("The SMTP server", error, settings.smtp));
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { address, imap, folder } = this.settings;
    // A mail's time of arrival is in whole seconds.
    const now = Math.floor(this.lifetime.clock.now() / 1000) * 1000;
    await this.inFolder(() => Promise.resolve());
    await this.pace.run(() => this.smtp().verify());
    return { source: `${imap} ${address} ${folder}`, account: address, places: [], now };
  }

  listen(_inbox: ChannelInbox, stir: () => void): Promise<void> {
    return this.inFolder((client) =>
      holdConnection(this.lifetime.signal, (end) => {
        client.on("exists", stir).on("close", () => end());
        client.idle().catch(() => end());
        stir();
        return () => client.close();
      }),
    );
  }

  catchUp(cursor: ChannelCursor, inbox: ChannelInbox): Promise<ChannelCursor> {
    const { settings } = this;
    return this.inFolder(async (client, { uidValidity, uidNext }) => {
      const validity = String(uidValidity);
      const last = cursor.validity === validity ? Number(cursor.uid) : 0;
      const since = inbox.getWatchStart(`email:${settings.address.toLowerCase()}`);
      // With no UID to go on from, it looks by date. The Message-ID then shows what is stored already.
      const uids = await client.search(last > 0 ? { uid: `${last + 1}:*` } : { since: new Date(since - DAY_MS) }, {
        uid: true,
      });
      if (!uids) throw new ChannelError("The IMAP server refused to search the folder.");
      // A range that ends in * holds the newest mail, even if that is before its start.
      for (const uid of uids.filter((one) => one > last).sort((a, b) => a - b)) {
        const found = await client.fetchOne(
          String(uid),
          { internalDate: true, source: { maxLength: MAX_MAIL_BYTES } },
          { uid: true },
        );
        const at = found ? new Date(found.internalDate ?? 0).getTime() : 0;
        if (!found || !found.source || at < since) continue;
        // Anyone can send mail, so one that cannot be parsed must not hold up the rest.
        const mail = await parseMail(found.source, `${validity} ${uid}`, settings).catch(() => undefined);
        if (mail) await inbox.receive({ ...mail, at });
      }
      return { validity, uid: String(uids.reduce((a, b) => Math.max(a, b), uidNext - 1)) };
    });
  }

  /** SMTP cannot say whether it has a mail already. A second copy has the same Message-ID, so mailboxes show one. */
  async send({ install, id, spot, text }: OutgoingMessage): Promise<"sent"> {
    const { address } = this.settings;
    const { to, subject, references } = MailReplyTarget.parse(JSON.parse(spot ?? "{}"));
    const mail = {
      from: { name: "Superagent", address },
      to: { name: "", address: to },
      subject: /^re:/i.test(subject) ? subject : `Re: ${subject}`,
      messageId: `${OWN_MESSAGE_ID_PREFIX}${install}.${id}@${address.split("@")[1]}>`,
      inReplyTo: references.at(-1),
      references,
      headers: { "Auto-Submitted": "auto-replied", "X-Auto-Response-Suppress": "All" },
      text: truncate(text, MAX_TEXT_CHARS),
    };
    await this.pace.run(() => this.smtp().sendMail(mail), true);
    return "sent";
  }

  private smtp(): ReturnType<typeof createTransport> {
    const { plain, ...server } = this.server(this.settings.smtp, 465, 587);
    const timeouts = {
      connectionTimeout: CHANNEL_TIMEOUT_MS,
      greetingTimeout: CHANNEL_TIMEOUT_MS,
      socketTimeout: CHANNEL_TIMEOUT_MS,
    };
    return createTransport({ ...server, ...timeouts, requireTLS: !plain, ignoreTLS: plain });
  }

  /** The folder is opened read-only, so no mail is marked as read. */
  private async inFolder<T>(
    work: (client: ImapFlow, folder: { uidValidity: bigint; uidNext: number }) => Promise<T>,
  ): Promise<T> {
    const { plain, ...server } = this.server(this.settings.imap, 993, 143);
    const client = new ImapFlow({
      ...server,
      doSTARTTLS: server.secure ? undefined : !plain,
      logger: false,
      maxIdleTime: MAX_IDLE_MS,
    });
    // Each error also rejects a command, or closes the connection.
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

  /** Only a server on this machine, such as a mail bridge, is spoken to without TLS. */
  private server(
    address: string,
    securePort: number,
    otherPort: number,
  ): {
    host: string;
    port: number;
    secure: boolean;
    plain: boolean;
    proxy?: string;
    auth: { user: string; pass: string };
  } {
    const { protocol, hostname: host, port } = new URL(address);
    const { user = this.settings.address, password: pass } = this.settings;
    const secure = protocol.endsWith("s:");
    const plain = !secure && ["127.0.0.1", "localhost"].includes(host);
    const chosen = Number(port) || (secure ? securePort : otherPort);
    const proxy = findProxy(`${protocol}//${host}:${chosen}`)?.href;
    return { host, port: chosen, secure, plain, proxy, auth: { user, pass } };
  }
}

function toChannelError(server: string, error: unknown, address: string): ChannelError {
  const {
    authenticationFailed,
    code,
    library,
    responseCode = 0,
    responseText,
  } = error as Partial<Record<string, unknown>> & { responseCode?: number; responseText?: string };
  if (authenticationFailed || code === "EAUTH")
    return new ChannelError(`${server} refused the user name or the password. Many providers want an app password.`);
  // nodemailer replaces the code of a TLS error, and leaves OpenSSL's `library`.
  if (!responseCode && (library === "SSL routines" || NO_GREETING_CODES.includes(getErrorCode(error) ?? "")))
    return new ChannelError(
      `${server} at ${address} did not answer as a mail server does. Check the host, the port, and whether the address needs its s for TLS.`,
    );
  if (!responseCode && !responseText) return serviceUnreachableError(server, error, address);
  return new ChannelError(`${server} answered: ${responseText ?? getErrorMessage(error)}`, {
    final: responseCode >= (code === "EENVELOPE" ? 500 : 550) && responseCode !== SMTP_LOGIN_REQUIRED,
  });
}
