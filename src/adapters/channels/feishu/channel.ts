import { EventDispatcher, WSClient } from "@larksuiteoapi/node-sdk";
import { MAX_ATTACHMENTS } from "../../../domain/messages/attachment";
import type { ChannelCursor } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import { truncate } from "../../../lib/text";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import {
  type ChannelDeps,
  holdConnection,
  ignoreFinalError,
  serviceUnreachableError,
  SILENT_LOGGER,
} from "../rate-limiter";
import type { FeishuSettings } from "../settings";
import { FeishuApi, type FeishuMessage } from "./api";
import { parseFeishuContent } from "./content";
import { createProxyAgent } from "./http";

const DAY_MS = 86_400_000;
const OVERLAP_MS = 300_000;
/** A text may have 150 KB. */
const MAX_TEXT_CHARS = 15_000;
/** Feishu drops a second post with the same uuid only for an hour. */
const UUID_LIFETIME_MS = 50 * 60_000;
const CLOCK_SKEW_MS = 30_000;
const CONNECT_TIMEOUT_MS = 10_000;
const PING_TIMEOUT_SECONDS = 30;
const DIRECT_CHAT_PREFIX = "feishu:direct:";

export class FeishuChannel implements Channel {
  readonly exclusiveConnection: string;
  /** A free tenant has as few as 10,000 calls a month, and each new connection brings a catch-up anyway. */
  readonly pollIntervalMs = DAY_MS;
  private readonly tenant: FeishuApi;
  private me = "";
  private lastTried: number | undefined;
  /** Live events are stored in the order of their coming. */
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly settings: FeishuSettings,
    private readonly lifetime: ChannelDeps,
  ) {
    this.exclusiveConnection = `the Feishu app ${settings.appId}`;
    this.tenant = new FeishuApi(settings, lifetime);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { appId, groups } = this.settings;
    const { open_id, app_name } = await this.tenant.getBot();
    this.me = open_id;
    return {
      source: appId,
      account: app_name,
      places: groups.map((id) => `feishu:${id}`),
      offered: (await this.tenant.listGroups()).map(({ chat_id, name }) => ({ id: chat_id, name: name ?? chat_id })),
      now: this.lifetime.clock.now(),
    };
  }

  listen(inbox: ChannelInbox, stir: () => void): Promise<void> {
    const { appId, appSecret, url } = this.settings;
    // The SDK acknowledges an event when its handler resolves, and has it sent again if that rejects.
    const eventDispatcher = new EventDispatcher({ logger: SILENT_LOGGER }).register({
      "im.message.receive_v1": ({ message, sender }) => {
        const heard: FeishuMessage = {
          id: message.message_id,
          chat: message.chat_id,
          at: Number(message.create_time),
          root: message.root_id || undefined,
          parent: message.parent_id || undefined,
          sender: sender.sender_id?.open_id ?? "",
          bot: sender.sender_type !== "user",
          content: message.content,
          mentions: (message.mentions ?? []).map(({ key, id, name }) => ({ key, id: id.open_id, name })),
        };
        const handed = this.turn.then(() => this.hand(heard, message.chat_type === "p2p", inbox));
        this.turn = handed.catch(stir);
        return handed;
      },
    });
    return holdConnection(this.lifetime.signal, (end) => {
      // If its first attempt fails, the SDK says nothing and waits for minutes.
      const deadline = setTimeout(
        () => end(serviceUnreachableError("Feishu's long connection", undefined, url)),
        CONNECT_TIMEOUT_MS,
      );
      const client = new WSClient({
        ...{ appId, appSecret, domain: url.replace(/\/+$/, ""), logger: SILENT_LOGGER },
        agent: createProxyAgent(url),
        handshakeTimeoutMs: CONNECT_TIMEOUT_MS,
        wsConfig: { pingTimeout: PING_TIMEOUT_SECONDS },
        onReady(): void {
          clearTimeout(deadline);
          stir();
        },
        onError: ({ message }) => end(new ChannelError(`Feishu's long connection failed: ${message}`)),
        // The SDK would wait for minutes, and tell nobody.
        onReconnecting: () => end(),
      });
      void client.start({ eventDispatcher });
      return () => {
        clearTimeout(deadline);
        client.close({ force: true });
      };
    });
  }

  async catchUp(cursor: ChannelCursor, inbox: ChannelInbox, warn: (problem: string) => void): Promise<ChannelCursor> {
    const followed = inbox.listActiveThreads().map((thread) => thread.split("/") as [string, string]);
    // Direct chats cannot be listed, so the cursor remembers those that have had a ticket.
    const direct = [...Object.keys(cursor), ...followed.map(([place]) => place)].filter((place) =>
      place.startsWith(DIRECT_CHAT_PREFIX),
    );
    const next: ChannelCursor = {};
    for (const place of new Set([...this.settings.groups.map((id) => `feishu:${id}`), ...direct])) {
      const last = Math.max(Number(cursor[place] ?? 0), inbox.getWatchStart(place));
      const roots = followed.flatMap(([one, root]) => (one === place ? root : []));
      const messages = await this.read(place, last - OVERLAP_MS, roots).catch((error: unknown) => {
        ignoreFinalError(error);
        if (!direct.includes(place)) warn(`${place}: ${(error as Error).message}`);
        return [];
      });
      for (const message of messages) await this.hand(message, direct.includes(place), inbox);
      next[place] = String(Math.max(last, messages.at(-1)?.at ?? 0));
    }
    return next;
  }

  async send({ install, id, thread, text, at }: OutgoingMessage): Promise<"sent"> {
    const [place = "", root = ""] = thread.split("/");
    // A text is shown as it is, but for tags such as <at>.
    const words = truncate(text, MAX_TEXT_CHARS).replace(/<(?=[\w/])/g, "<\u200b");
    const unsure = this.lastTried === id || this.lifetime.clock.now() - at > UUID_LIFETIME_MS;
    this.lastTried = id;
    const since = (unsure && (await this.read(place, at - CLOCK_SKEW_MS, [root], false).catch(ignoreFinalError))) || [];
    const isCopy = (one: FeishuMessage): boolean =>
      one.bot && one.root === root && parseFeishuContent(one.content).text === words;
    if (!since.some(isCopy))
      await this.tenant.reply(
        root,
        JSON.stringify({ text: words }),
        `${install}-${id}`,
        !place.startsWith(DIRECT_CHAT_PREFIX),
      );
    return "sent";
  }

  /** Oldest first, with what is in the topics of these `roots`, and with `recent` of the chat's newest ones. */
  private async read(place: string, since: number, roots: string[], recent = true): Promise<FeishuMessage[]> {
    const { tenant } = this;
    const chat = place.slice(place.lastIndexOf(":") + 1);
    const messages = await tenant.listChatMessages(chat, since);
    const seen = [...messages, ...(recent ? await tenant.listLatestMessages(chat) : [])];
    for (const root of roots.filter((one) => !seen.some(({ id }) => id === one))) {
      const found = await tenant.getMessage(root).catch(ignoreFinalError);
      if (found) seen.push(found);
    }
    for (const topic of new Set(seen.flatMap((one) => one.topic ?? [])))
      messages.push(...((await tenant.listTopicMessages(topic, since).catch(ignoreFinalError)) ?? []));
    // Feishu has no event for an edit, and only marks the message in its lists.
    messages.push(...seen.filter(({ at, editedAt }) => at < since && editedAt !== undefined));
    return messages.sort((a, b) => a.at - b.at);
  }

  private async hand(message: FeishuMessage, direct: boolean, inbox: ChannelInbox): Promise<void> {
    const { tenant, settings } = this;
    const { id, chat, at, editedAt, root = id, parent, sender, bot, mentions } = message;
    const place = direct ? DIRECT_CHAT_PREFIX + chat : `feishu:${chat}`;
    const head = { key: id, place, thread: `${place}/${root}`, at };
    const own = sender === settings.appId || sender === this.me;
    if (own || !(direct || settings.groups.includes(chat))) return;
    const { text, pictures } = parseFeishuContent(message.content);
    const version = { written: text, editedAt };
    if (!inbox.wants(editedAt === undefined ? head : { ...head, ...version })) return;
    const ours = mentions.find((mention) => mention.id === this.me);
    const words = ours ? readMention(text, ours.key) : { text, addressed: false };
    const addressed = direct || words.addressed;
    const followed = inbox.listActiveThreads().includes(head.thread);
    const answered =
      addressed && parent && !followed ? await tenant.getMessage(parent).catch(ignoreFinalError) : undefined;
    const quoted = parseFeishuContent(answered?.content ?? "");
    const wanted = [
      ...pictures.map((key) => [id, key] as const),
      ...quoted.pictures.map((key) => [parent ?? "", key] as const),
    ];
    const uploads = (addressed || followed ? wanted : [])
      .slice(0, MAX_ATTACHMENTS)
      .map(([of, key]) => tenant.downloadPicture(of, key).catch(ignoreFinalError));
    await inbox.receive({
      ...head,
      ...version,
      sender: `feishu:${sender}`,
      bot: bot || undefined,
      text: words.text.replace(
        /@_(user_\d+|all)/g,
        (key) => `@${mentions.find((mention) => mention.key === key)?.name ?? "all"}`,
      ),
      addressed,
      background: quoted.text,
      uploads: (await Promise.all(uploads)).flatMap((upload) => upload ?? []),
    });
  }
}
