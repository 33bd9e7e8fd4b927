import { SocketModeClient } from "@slack/socket-mode";
import * as undici from "undici";
import { MAX_ATTACHMENTS } from "../../../domain/messages/attachment";
import type { ChannelCursor } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import { hasProxy } from "../../../lib/proxy";
import { joinParagraphs, truncate } from "../../../lib/text";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import { createProxyDispatcher } from "../proxy-dispatcher";
import { type ChannelDeps, holdConnection, ignoreFinalError } from "../rate-limiter";
import type { SlackSettings } from "../settings";
import { fromSlackError, SLACK_LOGGER, SlackApi, SlackMessage } from "./api";
import { fromSlackMarkup, slackAttachmentsText, toSlackSections } from "./markup";

/** A message can arrive in one thread while another is being read. */
const OVERLAP_SECONDS = 300;
const MAX_EARLIER_MESSAGES = 15;
/** Deletions and people joining are no messages. */
const MESSAGE_SUBTYPES = [undefined, "bot_message", "file_share", "thread_broadcast", "me_message"];

interface SlackEvent {
  ack: () => Promise<void>;
  body: { event?: { type: string; subtype?: string; channel?: string; message?: unknown } };
}

export class SlackChannel implements Channel {
  readonly exclusiveConnection: string;
  private readonly workspace: SlackApi;
  private me: { user?: string; bot?: string } = {};
  /** Live events are stored in the order of their coming. */
  private turn: Promise<unknown> = Promise.resolve();

  /** Live events may have been missed since the last catch-up, and an edit among them shows in no list of news. */
  private missedEvents = true;
  private readonly openedAt: number;
  private highestTried = 0;

  constructor(
    private readonly settings: SlackSettings,
    private readonly lifetime: ChannelDeps,
  ) {
    if (!settings.appToken.startsWith("xapp-"))
      throw new ChannelError("Slack's app-level token must start with xapp-.");
    this.exclusiveConnection = `the Slack app ${settings.appToken.split("-")[2]}`;
    this.openedAt = lifetime.clock.now();
    this.workspace = new SlackApi(settings, lifetime);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { workspace, settings } = this;
    const { user_id, bot_id, team_id, team, user } = await workspace.getAccount();
    await workspace.checkAppToken();
    this.me = { user: user_id, bot: bot_id };
    const joined = await workspace.listConversations("public_channel,private_channel");
    return {
      source: `${team_id} ${user_id}`,
      account: `${team} · ${user}`,
      places: settings.channels.map((id) => `slack:${id}`),
      offered: joined.map(({ id, name }) => ({ id, name: `#${name}` })),
      now: this.lifetime.clock.now(),
    };
  }

  listen(inbox: ChannelInbox, askForCatchUp: () => void): Promise<void> {
    const { appToken, url } = this.settings;
    const stir = (): void => {
      this.missedEvents = true;
      askForCatchUp();
    };
    return holdConnection(this.lifetime.signal, (end) => {
      const dispatcher = hasProxy() ? createProxyDispatcher(undici, { alwaysTunnel: true }) : undefined;
      const socket = new SocketModeClient({
        appToken,
        logger: SLACK_LOGGER,
        dispatcher,
        autoReconnectEnabled: false,
        clientOptions: { ...this.workspace.clientOptions },
      });
      socket.on("slack_event", ({ ack, body: { event } }: SlackEvent) => {
        const spoken = event?.type === "message" || event?.type === "app_mention";
        const message = SlackMessage.safeParse(event?.subtype === "message_changed" ? event.message : event).data;
        // What is not acknowledged is sent again, and is also found by the next catch-up.
        this.turn = this.turn
          .then(() => (spoken && message ? this.hand(event.channel ?? "", message, inbox) : undefined))
          .then(ack)
          .catch(stir);
      });
      socket.start().then(
        () => {
          socket.once("disconnected", () => end());
          stir();
        },
        (error: unknown) => end(fromSlackError(error ?? new Error("the connection closed"), url)),
      );
      return () => void socket.disconnect().finally(() => dispatcher?.destroy());
    });
  }

  async catchUp(cursor: ChannelCursor, inbox: ChannelInbox, warn: (problem: string) => void): Promise<ChannelCursor> {
    const whole = this.missedEvents;
    this.missedEvents = false;
    try {
      return await this.readAll(cursor, inbox, warn, whole);
    } catch (error) {
      this.missedEvents = true;
      throw error;
    }
  }

  private async readAll(
    cursor: ChannelCursor,
    inbox: ChannelInbox,
    warn: (problem: string) => void,
    whole: boolean,
  ): Promise<ChannelCursor> {
    const direct = (await this.workspace.listConversations("im")).map(({ id }) => id);
    const next: ChannelCursor = {};
    for (const channel of [...this.settings.channels, ...direct]) {
      const last = Math.max(Number(cursor[channel] ?? 0), inbox.getWatchStart(`slack:${channel}`) / 1000);
      const messages = await this.read(channel, last - OVERLAP_SECONDS, inbox, whole).catch((error: unknown) => {
        ignoreFinalError(error);
        if (!direct.includes(channel)) warn(`${channel}: ${(error as Error).message}`);
        return [];
      });
      for (const message of messages) await this.hand(channel, message, inbox);
      next[channel] = String(Math.max(last, Number(messages.at(-1)?.ts ?? 0)));
    }
    return next;
  }

  async send({ install, id, thread, text, at }: OutgoingMessage): Promise<"sent"> {
    const [channel = "", thread_ts = ""] = thread.slice("slack:".length).split("/");
    // Only a post that may have been tried before has a copy to look for, and catching up may have used up those calls.
    const unsure = id <= this.highestTried || at <= this.openedAt;
    this.highestTried = Math.max(this.highestTried, id);
    const ours = (unsure ? await this.workspace.listReplies(channel, thread_ts) : []).filter(
      ({ bot_id }) => bot_id === this.me.bot,
    );
    const sent = new Set(ours.map(({ blocks }) => blocks?.[0]?.block_id));
    for (const [index, part] of toSlackSections(text).entries()) {
      const block_id = `superagent ${install} ${id} ${index}`;
      if (sent.has(block_id)) continue;
      // Without `verbatim`, Slack would turn a bare @here into a mention.
      const blocks = [{ type: "section", block_id, text: { type: "mrkdwn", text: part, verbatim: true } } as const];
      const quiet = { unfurl_links: false, unfurl_media: false };
      await this.workspace.postMessage({ channel, thread_ts, text: truncate(part, 300), blocks, ...quiet });
    }
    return "sent";
  }

  /**
   * What is new or edited, oldest first. A channel's history leaves out replies, and tells only which of its messages
   * have new ones. With `whole`, the tickets' threads are read from their start.
   */
  private async read(channel: string, since: number, inbox: ChannelInbox, whole: boolean): Promise<SlackMessage[]> {
    const { workspace } = this;
    const seen = await workspace.listHistory(channel, since);
    const followed = inbox
      .listActiveThreads()
      .flatMap((thread) => (thread.startsWith(`slack:${channel}/`) ? (thread.split("/")[1] ?? []) : []));
    const roots = new Set([
      ...seen.filter(({ latest_reply }) => Number(latest_reply) > since).map(({ ts }) => ts),
      ...followed.filter((root) => whole || !seen.some(({ ts }) => ts === root)),
    ]);
    for (const root of roots) {
      const oldest = whole && followed.includes(root) ? undefined : since.toFixed(6);
      seen.push(...((await workspace.listReplies(channel, root, oldest).catch(ignoreFinalError)) ?? []));
    }
    return seen.filter(({ ts, edited }) => Number(ts) > since || edited).sort((a, b) => Number(a.ts) - Number(b.ts));
  }

  private async hand(channel: string, message: SlackMessage, inbox: ChannelInbox): Promise<void> {
    const { workspace, me } = this;
    const { ts, thread_ts: root = ts, subtype, user, bot_id, edited, attachments, files = [] } = message;
    const direct = channel.startsWith("D");
    const place = `slack:${channel}`;
    const head = { key: `${channel} ${ts}`, place, thread: `${place}/${root}`, at: Number(ts) * 1000 };
    const version = { written: message.text ?? "", editedAt: edited && Math.max(Number(edited.ts) * 1000, head.at) };
    const watched = direct || this.settings.channels.includes(channel);
    if (
      !watched ||
      !MESSAGE_SUBTYPES.includes(subtype) ||
      user === me.user ||
      (bot_id && bot_id === me.bot) ||
      !inbox.wants(edited ? { ...head, ...version } : head)
    )
      return;
    const words = readMention(fromSlackMarkup(message.text ?? ""), `@${me.user}`);
    const addressed = direct || words.addressed;
    const followed = inbox.listActiveThreads().includes(head.thread);
    const earlier =
      addressed && root !== ts && !followed
        ? ((await workspace.listReplies(channel, root).catch(ignoreFinalError)) ?? [])
        : [];
    const said = earlier
      .filter((one) => Number(one.ts) < Number(ts))
      .map(
        (one) => `${one.user ?? "bot"}: ${fromSlackMarkup(one.text ?? "")} ${slackAttachmentsText(one.attachments)}`,
      );
    const downloads =
      addressed || followed ? files.slice(0, MAX_ATTACHMENTS).map((file) => workspace.downloadFile(file)) : [];
    await inbox.receive({
      ...head,
      ...version,
      sender: `slack:${bot_id ?? user}`,
      bot: bot_id === undefined ? undefined : true,
      text:
        joinParagraphs(
          words.text.replaceAll(`@${me.user}`, "@superagent"),
          ...files.map(({ name }) => `[file: ${name}]`),
        ) || (bot_id ? slackAttachmentsText(attachments) : ""),
      addressed,
      background: joinParagraphs(
        ...new Set([said[0], ...said.slice(-MAX_EARLIER_MESSAGES)]),
        slackAttachmentsText(attachments),
      ),
      uploads: (await Promise.all(downloads)).flat(),
    });
  }
}
