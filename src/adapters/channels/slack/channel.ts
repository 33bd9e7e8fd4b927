import { SocketModeClient } from "@slack/socket-mode";
import * as undici from "undici";
import { MAX_ATTACHMENTS } from "../../../domain/messages/attachment";
import type { ChannelCursor } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import { createMutex } from "../../../lib/mutex";
import { hasProxy } from "../../../lib/proxy";
import { joinParagraphs, truncate } from "../../../lib/text";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import { type ChannelDeps, holdConnection } from "../connection";
import { ignoreFinalError, skipClosedChat } from "../errors";
import { createProxyDispatcher } from "../proxy-dispatcher";
import type { SlackSettings } from "../settings";
import { fromSlackError, SLACK_LOGGER, SlackApi, SlackMessage } from "./api";
import { fromSlackAttachments, fromSlackMarkup, toSlackSections } from "./markup";

/** Each catch-up reads this far back again, because a message can arrive in one thread while another is being read. */
const OVERLAP_SECONDS = 300;
const MAX_EARLIER_MESSAGES = 15;
/** The other subtypes are notices, such as that a message was deleted or that someone joined. */
const MESSAGE_SUBTYPES = [undefined, "bot_message", "file_share", "thread_broadcast", "me_message"];

interface SlackEvent {
  ack: () => Promise<void>;
  body: { event?: { type: string; subtype?: string; channel?: string; message?: unknown } };
}

/** A thread's id is `slack:<channel id>/<ts of its first message>`. */
export class SlackChannel implements Channel {
  readonly exclusiveConnection: string;
  private readonly api: SlackApi;
  private readonly createdAt: number;
  /** Keeps live events in the order of their arrival. */
  private readonly eventMutex = createMutex();
  private lastSharedId: number | undefined;
  private ownIds: { user?: string; bot?: string } = {};
  /** An edit whose live event was missed shows only when its thread is read again from the start. */
  private mayHaveMissedEvents = true;
  private highestAttemptedId = 0;

  constructor(
    private readonly settings: SlackSettings,
    private readonly deps: ChannelDeps,
  ) {
    if (!settings.appToken.startsWith("xapp-"))
      throw new ChannelError("Slack's app-level token must start with xapp-.");
    this.exclusiveConnection = `the Slack app ${settings.appToken.split("-")[2]}`;
    this.createdAt = deps.clock.now();
    this.api = new SlackApi(settings, deps);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { user_id, bot_id, team_id, team, user } = await this.api.getAccount();
    await this.api.checkAppToken();
    this.ownIds = { user: user_id, bot: bot_id };
    const joined = await this.api.listConversations("public_channel,private_channel");
    return {
      source: `${team_id} ${user_id}`,
      account: `${team} · ${user}`,
      places: this.settings.channels.map((id) => `slack:${id}`),
      offered: joined.map(({ id, name }) => ({ id, name: `#${name}` })),
      now: this.deps.clock.now(),
    };
  }

  listen(inbox: ChannelInbox, requestCatchUp: () => void): Promise<void> {
    const requestFullCatchUp = (): void => {
      this.mayHaveMissedEvents = true;
      requestCatchUp();
    };
    return holdConnection(this.deps.signal, (end) => {
      const dispatcher = hasProxy() ? createProxyDispatcher(undici, { alwaysTunnel: true }) : undefined;
      const socket = new SocketModeClient({
        appToken: this.settings.appToken,
        logger: SLACK_LOGGER,
        dispatcher,
        autoReconnectEnabled: false,
        clientOptions: { ...this.api.clientOptions },
      });
      socket.on("slack_event", ({ ack, body: { event } }: SlackEvent) => {
        const isMessage = event?.type === "message" || event?.type === "app_mention";
        const message = SlackMessage.safeParse(event?.subtype === "message_changed" ? event.message : event).data;
        // If this fails, Slack sends the unacknowledged event again, and the next catch-up finds it too.
        this.eventMutex(async () => {
          if (isMessage && message) await this.deliver(event.channel ?? "", message, inbox);
          await ack();
        }).catch(requestFullCatchUp);
      });
      socket.start().then(
        () => {
          socket.once("disconnected", () => end());
          requestFullCatchUp();
        },
        (error: unknown) => end(fromSlackError(error ?? new Error("the connection closed"), this.settings.url)),
      );
      return () => void socket.disconnect().finally(() => dispatcher?.destroy());
    });
  }

  async catchUp(cursor: ChannelCursor, inbox: ChannelInbox, warn: (problem: string) => void): Promise<ChannelCursor> {
    const rereadsThreads = this.mayHaveMissedEvents;
    this.mayHaveMissedEvents = false;
    try {
      const directChats = (await this.api.listConversations("im")).map(({ id }) => id);
      const next: ChannelCursor = {};
      for (const channel of [...this.settings.channels, ...directChats]) {
        const readUpTo = Math.max(Number(cursor[channel] ?? 0), inbox.getWatchStart(`slack:${channel}`) / 1000);
        const reading = this.listChanges(channel, readUpTo - OVERLAP_SECONDS, inbox, rereadsThreads);
        const messages = await reading.catch(skipClosedChat(channel, directChats, warn));
        for (const message of messages) await this.deliver(channel, message, inbox);
        next[channel] = String(Math.max(readUpTo, Number(messages.at(-1)?.ts ?? 0)));
      }
      return next;
    } catch (error) {
      this.mayHaveMissedEvents = true;
      throw error;
    }
  }

  async send({ install, id, thread, text, pictures = [], at }: OutgoingMessage): Promise<"sent"> {
    const [channel = "", thread_ts = ""] = thread.slice("slack:".length).split("/");
    // Only a possible retry looks for an earlier copy, because a catch-up may have used up the rate limit for reading.
    const mayBeRetry = id <= this.highestAttemptedId || at <= this.createdAt;
    this.highestAttemptedId = Math.max(this.highestAttemptedId, id);
    const replies = mayBeRetry ? await this.api.listReplies(channel, thread_ts) : [];
    const hasSharingFailed = this.lastSharedId === id;
    for (const [index, section] of toSlackSections(text).entries()) {
      const block_id = `superagent ${install} ${id} ${index}`;
      if (replies.some((reply) => this.isOwn(reply) && reply.blocks?.[0]?.block_id === block_id)) continue;
      // Without `verbatim`, Slack would turn a bare @here into a mention.
      const blocks = [{ type: "section", block_id, text: { type: "mrkdwn", text: section, verbatim: true } } as const];
      // Pictures never hold up a reply: the app may lack the scope to upload, and a retry may be due to them.
      const uploading = this.api.uploadPictures(index === 0 && !hasSharingFailed ? pictures : []);
      const [file, ...files] = (await uploading.catch(() => [])).map((fileId) => ({ id: fileId }));
      if (file) {
        this.lastSharedId = id;
        const sharing = this.api.shareFiles({ channel_id: channel, thread_ts, blocks, files: [file, ...files] });
        if (await sharing.then(() => true, ignoreFinalError)) continue;
      }
      const noPreviews = { unfurl_links: false, unfurl_media: false };
      await this.api.postMessage({ channel, thread_ts, text: truncate(section, 300), blocks, ...noPreviews });
    }
    return "sent";
  }

  private isOwn({ user, bot_id }: SlackMessage): boolean {
    return user === this.ownIds.user || (bot_id !== undefined && bot_id === this.ownIds.bot);
  }

  /**
   * Returns the messages that are new or edited after `since` (in seconds), oldest first. A channel's history has no
   * replies, only the time of each thread's latest. With `isFull`, the tickets' threads are read from their start.
   */
  private async listChanges(
    channel: string,
    since: number,
    inbox: ChannelInbox,
    rereadsThreads: boolean,
  ): Promise<SlackMessage[]> {
    const messages = await this.api.listHistory(channel, since);
    const activeRoots = inbox
      .listActiveThreads()
      .flatMap((thread) => (thread.startsWith(`slack:${channel}/`) ? (thread.split("/")[1] ?? []) : []));
    const rootsToRead = new Set([
      ...messages.filter(({ latest_reply }) => Number(latest_reply) > since).map(({ ts }) => ts),
      ...activeRoots.filter((root) => rereadsThreads || !messages.some(({ ts }) => ts === root)),
    ]);
    for (const root of rootsToRead) {
      const oldest = rereadsThreads && activeRoots.includes(root) ? undefined : since.toFixed(6);
      messages.push(...((await this.api.listReplies(channel, root, oldest).catch(ignoreFinalError)) ?? []));
    }
    const changes = messages.filter(({ ts, edited }) => Number(ts) > since || edited);
    return changes.sort((a, b) => Number(a.ts) - Number(b.ts));
  }

  private async deliver(channel: string, message: SlackMessage, inbox: ChannelInbox): Promise<void> {
    const { ts, thread_ts: root = ts, subtype, user, bot_id, edited, files = [] } = message;
    const isDirect = channel.startsWith("D");
    const isOwn = this.isOwn(message);
    if (isOwn || !MESSAGE_SUBTYPES.includes(subtype) || !(isDirect || this.settings.channels.includes(channel))) return;
    const place = `slack:${channel}`;
    const header = { key: `${channel} ${ts}`, place, thread: `${place}/${root}`, at: Number(ts) * 1000 };
    const version = { written: message.text ?? "", editedAt: edited && Math.max(Number(edited.ts) * 1000, header.at) };
    if (!inbox.wants(edited ? { ...header, ...version } : header)) return;

    const ownMention = `@${this.ownIds.user}`;
    const content = readMention(fromSlackMarkup(message.text), ownMention);
    const addressed = isDirect || content.addressed;
    const isActive = inbox.listActiveThreads().includes(header.thread);
    const earlier = addressed && root !== ts && !isActive ? await this.quoteEarlierMessages(channel, root, ts) : [];
    const wantedFiles = addressed || isActive ? files.slice(0, MAX_ATTACHMENTS) : [];
    const uploads = await Promise.all(wantedFiles.map((file) => this.api.downloadFile(file)));
    const fileNames = files.map(({ name }) => `[file: ${name}]`);
    const text = joinParagraphs(content.text.replaceAll(ownMention, "@superagent"), ...fileNames);
    const attachments = fromSlackAttachments(message.attachments);
    await inbox.receive({
      ...header,
      ...version,
      sender: `slack:${bot_id ?? user}`,
      bot: bot_id === undefined ? undefined : true,
      text: text || (bot_id ? attachments : ""),
      addressed,
      background: joinParagraphs(...earlier, attachments),
      uploads: uploads.filter((upload) => upload !== undefined),
    });
  }

  /** Quotes a thread's first message and its last few before `beforeTs`, as background for a request in its middle. */
  private async quoteEarlierMessages(channel: string, root: string, beforeTs: string): Promise<string[]> {
    const quotes = ((await this.api.listReplies(channel, root).catch(ignoreFinalError)) ?? [])
      .filter(({ ts }) => Number(ts) < Number(beforeTs))
      .map(
        ({ user = "bot", text, attachments }) =>
          `${user}: ${fromSlackMarkup(text)} ${fromSlackAttachments(attachments)}`,
      );
    return [...new Set([...quotes.slice(0, 1), ...quotes.slice(-MAX_EARLIER_MESSAGES)])];
  }
}
