import { SocketModeClient } from "@slack/socket-mode";
import * as undici from "undici";
import { MAX_ATTACHMENTS } from "../../../domain/attachment";
import { type Channel, ChannelError, type Cursor, type Identity, type Inbox, type Post } from "../../../domain/channel";
import { readMention } from "../../../domain/quotes";
import { paragraphs } from "../../../domain/report";
import { clip } from "../../../domain/text";
import { hasProxy } from "../../../domain/proxy";
import { proxyDispatcher } from "../proxy-dispatcher";
import { ifFinal, type Lifetime, whileOpen } from "../pace";
import type { SlackSettings } from "../settings";
import { attached, fromSlack, toParts } from "./text";
import { explain, logger, Message, Workspace } from "./workspace";

/** A message can arrive in one thread while another is being read. */
const OVERLAP_SECONDS = 300;
const MAX_EARLIER = 15;
/** Deletions and people joining are no messages. */
const SPOKEN = [undefined, "bot_message", "file_share", "thread_broadcast", "me_message"];

interface SlackEvent {
  ack: () => Promise<void>;
  body: { event?: { type: string; subtype?: string; channel?: string; message?: unknown } };
}

export class SlackChannel implements Channel {
  readonly exclusive: string;
  private readonly workspace: Workspace;
  private me: { user?: string; bot?: string } = {};
  /** Live events are stored in the order of their coming. */
  private turn: Promise<unknown> = Promise.resolve();

  /** Live events may have been missed since the last catch-up, and an edit among them shows in no list of news. */
  private missedEvents = true;
  private readonly openedAt: number;
  private highestTried = 0;

  constructor(
    private readonly settings: SlackSettings,
    private readonly lifetime: Lifetime,
  ) {
    if (!settings.appToken.startsWith("xapp-"))
      throw new ChannelError("Slack's app-level token must start with xapp-.");
    this.exclusive = `the Slack app ${settings.appToken.split("-")[2]}`;
    this.openedAt = lifetime.clock.now();
    this.workspace = new Workspace(settings, lifetime);
  }

  async check(): Promise<Identity> {
    const { workspace, settings } = this;
    const { user_id, bot_id, team_id, team, user } = await workspace.me();
    await workspace.tryAppToken();
    this.me = { user: user_id, bot: bot_id };
    const joined = await workspace.conversations("public_channel,private_channel");
    return {
      source: `${team_id} ${user_id}`,
      account: `${team} · ${user}`,
      places: settings.channels.map((id) => `slack:${id}`),
      offered: joined.map(({ id, name }) => ({ id, name: `#${name}` })),
      now: this.lifetime.clock.now(),
    };
  }

  listen(inbox: Inbox, askForCatchUp: () => void): Promise<void> {
    const { appToken, url } = this.settings;
    const stir = (): void => {
      this.missedEvents = true;
      askForCatchUp();
    };
    return whileOpen(this.lifetime.signal, (end) => {
      const dispatcher = hasProxy() ? proxyDispatcher(undici, { alwaysTunnel: true }) : undefined;
      const socket = new SocketModeClient({
        appToken,
        logger,
        dispatcher,
        autoReconnectEnabled: false,
        clientOptions: { ...this.workspace.options },
      });
      socket.on("slack_event", ({ ack, body: { event } }: SlackEvent) => {
        const spoken = event?.type === "message" || event?.type === "app_mention";
        const message = Message.safeParse(event?.subtype === "message_changed" ? event.message : event).data;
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
        (error: unknown) => end(explain(error ?? new Error("the connection closed"), url)),
      );
      return () => void socket.disconnect().finally(() => dispatcher?.destroy());
    });
  }

  async catchUp(cursor: Cursor, inbox: Inbox, warn: (problem: string) => void): Promise<Cursor> {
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
    cursor: Cursor,
    inbox: Inbox,
    warn: (problem: string) => void,
    whole: boolean,
  ): Promise<Cursor> {
    const direct = (await this.workspace.conversations("im")).map(({ id }) => id);
    const next: Cursor = {};
    for (const channel of [...this.settings.channels, ...direct]) {
      const last = Math.max(Number(cursor[channel] ?? 0), inbox.since(`slack:${channel}`) / 1000);
      const messages = await this.read(channel, last - OVERLAP_SECONDS, inbox, whole).catch((error: unknown) => {
        ifFinal(error);
        if (!direct.includes(channel)) warn(`${channel}: ${(error as Error).message}`);
        return [];
      });
      for (const message of messages) await this.hand(channel, message, inbox);
      next[channel] = String(Math.max(last, Number(messages.at(-1)?.ts ?? 0)));
    }
    return next;
  }

  async send({ install, id, thread, text, at }: Post): Promise<"sent"> {
    const [channel = "", thread_ts = ""] = thread.slice("slack:".length).split("/");
    // Only a post that may have been tried before has a copy to look for, and catching up may have used up those calls.
    const unsure = id <= this.highestTried || at <= this.openedAt;
    this.highestTried = Math.max(this.highestTried, id);
    const ours = (unsure ? await this.workspace.replies(channel, thread_ts) : []).filter(
      ({ bot_id }) => bot_id === this.me.bot,
    );
    const sent = new Set(ours.map(({ blocks }) => blocks?.[0]?.block_id));
    for (const [index, part] of toParts(text).entries()) {
      const block_id = `superagent ${install} ${id} ${index}`;
      if (sent.has(block_id)) continue;
      // Without `verbatim`, Slack would turn a bare @here into a mention.
      const blocks = [{ type: "section", block_id, text: { type: "mrkdwn", text: part, verbatim: true } } as const];
      const quiet = { unfurl_links: false, unfurl_media: false };
      await this.workspace.post({ channel, thread_ts, text: clip(part, 300), blocks, ...quiet });
    }
    return "sent";
  }

  /**
   * What is new or edited, oldest first. A channel's history leaves out replies, and tells only which of its messages
   * have new ones. With `whole`, the tickets' threads are read from their start.
   */
  private async read(channel: string, since: number, inbox: Inbox, whole: boolean): Promise<Message[]> {
    const { workspace } = this;
    const seen = await workspace.history(channel, since);
    const followed = inbox
      .threads()
      .flatMap((thread) => (thread.startsWith(`slack:${channel}/`) ? (thread.split("/")[1] ?? []) : []));
    const roots = new Set([
      ...seen.filter(({ latest_reply }) => Number(latest_reply) > since).map(({ ts }) => ts),
      ...followed.filter((root) => whole || !seen.some(({ ts }) => ts === root)),
    ]);
    for (const root of roots) {
      const oldest = whole && followed.includes(root) ? undefined : since.toFixed(6);
      seen.push(...((await workspace.replies(channel, root, oldest).catch(ifFinal)) ?? []));
    }
    return seen.filter(({ ts, edited }) => Number(ts) > since || edited).sort((a, b) => Number(a.ts) - Number(b.ts));
  }

  private async hand(channel: string, message: Message, inbox: Inbox): Promise<void> {
    const { workspace, me } = this;
    const { ts, thread_ts: root = ts, subtype, user, bot_id, edited, attachments, files = [] } = message;
    const direct = channel.startsWith("D");
    const place = `slack:${channel}`;
    const head = { key: `${channel} ${ts}`, place, thread: `${place}/${root}`, at: Number(ts) * 1000 };
    const version = { written: message.text ?? "", editedAt: edited && Math.max(Number(edited.ts) * 1000, head.at) };
    const watched = direct || this.settings.channels.includes(channel);
    if (
      !watched ||
      !SPOKEN.includes(subtype) ||
      user === me.user ||
      (bot_id && bot_id === me.bot) ||
      !inbox.wants(edited ? { ...head, ...version } : head)
    )
      return;
    const words = readMention(fromSlack(message.text ?? ""), `@${me.user}`);
    const addressed = direct || words.addressed;
    const followed = inbox.threads().includes(head.thread);
    const earlier =
      addressed && root !== ts && !followed ? ((await workspace.replies(channel, root).catch(ifFinal)) ?? []) : [];
    const said = earlier
      .filter((one) => Number(one.ts) < Number(ts))
      .map((one) => `${one.user ?? "bot"}: ${fromSlack(one.text ?? "")} ${attached(one.attachments)}`);
    const downloads =
      addressed || followed ? files.slice(0, MAX_ATTACHMENTS).map((file) => workspace.download(file)) : [];
    await inbox.receive({
      ...head,
      ...version,
      sender: `slack:${bot_id ?? user}`,
      bot: bot_id === undefined ? undefined : true,
      text:
        paragraphs(
          words.text.replaceAll(`@${me.user}`, "@superagent"),
          ...files.map(({ name }) => `[file: ${name}]`),
        ) || (bot_id ? attached(attachments) : ""),
      addressed,
      background: paragraphs(...new Set([said[0], ...said.slice(-MAX_EARLIER)]), attached(attachments)),
      uploads: (await Promise.all(downloads)).flat(),
    });
  }
}
