import { EventDispatcher, WSClient } from "@larksuiteoapi/node-sdk";
import { MAX_ATTACHMENTS } from "../../../domain/messages/attachment";
import type { ChannelCursor } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import { createMutex } from "../../../lib/mutex";
import { truncate } from "../../../lib/text";
import {
  type Channel,
  ChannelError,
  type ChannelIdentity,
  type ChannelInbox,
  type OutgoingMessage,
} from "../../../ports/channel";
import { type ChannelDeps, holdConnection, SILENT_LOGGER } from "../connection";
import { ignoreFinalError, serviceUnreachableError, skipClosedChat } from "../errors";
import type { FeishuSettings } from "../settings";
import { FeishuApi, type FeishuMessage } from "./api";
import { formatFeishuReply, parseFeishuContent } from "./content";
import { createProxyAgent } from "./http";

const DAY_MS = 86_400_000;
/** Each catch-up reads this far back again. */
const OVERLAP_MS = 300_000;
/** Feishu accepts a text of up to 150 KB. */
const MAX_TEXT_CHARS = 15_000;
/** A rich post can have 30 kB in all. */
const MAX_POST_TEXT_BYTES = 25_000;
const PICTURE_ROWS = /(\n\[picture\])+$/;
/** Feishu drops a second message with the same uuid, but only for an hour. */
const UUID_LIFETIME_MS = 50 * 60_000;
const CLOCK_SKEW_MS = 30_000;
const CONNECT_TIMEOUT_MS = 10_000;
const PING_TIMEOUT_SECONDS = 30;
const DIRECT_PREFIX = "feishu:direct:";

/** A place is `feishu:<chat id>` or `feishu:direct:<chat id>`. A thread's id is `<place>/<id of its first message>`. */
export class FeishuChannel implements Channel {
  readonly exclusiveConnection: string;
  /** A free tenant has as few as 10,000 calls a month, and each new connection brings a catch-up anyway. */
  readonly pollIntervalMs = DAY_MS;
  private readonly api: FeishuApi;
  /** Keeps live events in the order of their arrival. */
  private readonly eventMutex = createMutex();
  private ownId = "";
  private lastAttemptedId: number | undefined;

  constructor(
    private readonly settings: FeishuSettings,
    private readonly deps: ChannelDeps,
  ) {
    this.exclusiveConnection = `the Feishu app ${settings.appId}`;
    this.api = new FeishuApi(settings, deps);
  }

  async testConnection(): Promise<ChannelIdentity> {
    const { bot } = await this.api.getBot();
    this.ownId = bot.open_id;
    const places = this.settings.groups.map((id) => `feishu:${id}`);
    const offered = (await this.api.listGroups()).map(({ chat_id, name }) => ({ id: chat_id, name: name ?? chat_id }));
    return { source: this.settings.appId, account: bot.app_name, places, offered, now: this.deps.clock.now() };
  }

  listen(inbox: ChannelInbox, requestCatchUp: () => void): Promise<void> {
    const { appId, appSecret, url } = this.settings;
    // The SDK acknowledges an event when its handler resolves. If the handler rejects, Feishu sends the event again.
    const eventDispatcher = new EventDispatcher({ logger: SILENT_LOGGER }).register({
      "im.message.receive_v1": ({ message: event, sender }) => {
        const message: FeishuMessage = {
          id: event.message_id,
          chatId: event.chat_id,
          at: Number(event.create_time),
          rootId: event.root_id || undefined,
          parentId: event.parent_id || undefined,
          senderId: sender.sender_id?.open_id ?? "",
          isBot: sender.sender_type !== "user",
          content: event.content,
          mentions: (event.mentions ?? []).map(({ key, id, name }) => ({ key, id: id.open_id, name })),
        };
        const delivered = this.eventMutex(() => this.deliver(message, event.chat_type === "p2p", inbox));
        delivered.catch(requestCatchUp);
        return delivered;
      },
    });
    return holdConnection(this.deps.signal, (end) => {
      // If its first attempt to connect fails, the SDK reports nothing and waits for minutes.
      const giveUp = (): void => end(serviceUnreachableError("Feishu's long connection", undefined, url));
      const deadline = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
      const client = new WSClient({
        appId,
        appSecret,
        domain: url.replace(/\/+$/, ""),
        logger: SILENT_LOGGER,
        agent: createProxyAgent(url),
        handshakeTimeoutMs: CONNECT_TIMEOUT_MS,
        wsConfig: { pingTimeout: PING_TIMEOUT_SECONDS },
        onReady(): void {
          clearTimeout(deadline);
          requestCatchUp();
        },
        onError: ({ message }) => end(new ChannelError(`Feishu's long connection failed: ${message}`)),
        // Left to reconnect by itself, the SDK would wait for minutes and report nothing.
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
    const activeThreads = inbox.listActiveThreads().map((thread) => thread.split("/") as [place: string, root: string]);
    // Direct chats cannot be listed, so the cursor remembers each direct chat that has had a ticket.
    const knownPlaces = [...Object.keys(cursor), ...activeThreads.map(([place]) => place)];
    const directChats = knownPlaces.filter((place) => place.startsWith(DIRECT_PREFIX));
    const next: ChannelCursor = {};
    for (const place of new Set([...this.settings.groups.map((id) => `feishu:${id}`), ...directChats])) {
      const readUpTo = Math.max(Number(cursor[place] ?? 0), inbox.getWatchStart(place));
      const rootIds = activeThreads.flatMap(([threadPlace, root]) => (threadPlace === place ? root : []));
      const reading = this.listChanges(place, readUpTo - OVERLAP_MS, { rootIds, withLatest: true });
      const messages = await reading.catch(skipClosedChat(place, directChats, warn));
      for (const message of messages) await this.deliver(message, directChats.includes(place), inbox);
      next[place] = String(Math.max(readUpTo, messages.at(-1)?.at ?? 0));
    }
    return next;
  }

  async send({ install, id, thread, text, pictures = [], at }: OutgoingMessage): Promise<"sent"> {
    const [place = "", root = ""] = thread.split("/");
    // Feishu shows a text as it is, except for tags such as <at>. A zero-width space breaks those.
    const safeText = truncate(text, MAX_TEXT_CHARS).replace(/<(?=[\w/])/g, "<\u200b");
    const mayBeRetry = this.lastAttemptedId === id || this.deps.clock.now() - at > UUID_LIFETIME_MS;
    this.lastAttemptedId = id;
    if (mayBeRetry) {
      const recent = await this.listChanges(place, at - CLOCK_SKEW_MS, { rootIds: [root] }).catch(ignoreFinalError);
      const isCopy = ({ isBot, rootId, content }: FeishuMessage): boolean =>
        isBot && rootId === root && parseFeishuContent(content).text.replace(PICTURE_ROWS, "") === safeText;
      if (recent?.some(isCopy)) return "sent";
    }
    // Pictures never hold up a reply: the app may lack the scope to upload, and a post has less room than a text.
    const fitsInPost = Buffer.byteLength(JSON.stringify(safeText)) <= MAX_POST_TEXT_BYTES;
    const uploads = (fitsInPost ? pictures : []).map((picture) => this.api.uploadPicture(picture));
    const reply = formatFeishuReply(safeText, await Promise.all(uploads).catch(() => []));
    await this.api.reply(root, reply, `${install}-${id}`, !place.startsWith(DIRECT_PREFIX));
    return "sent";
  }

  /**
   * Returns a chat's new and edited messages, oldest first. Each topic must be read separately, so this reads the topics
   * of the new messages, of `rootIds`, and with `withLatest` of the chat's newest page.
   */
  private async listChanges(
    place: string,
    since: number,
    { rootIds, withLatest }: { rootIds: string[]; withLatest?: boolean },
  ): Promise<FeishuMessage[]> {
    const chatId = place.slice(place.lastIndexOf(":") + 1);
    const changes = await this.api.listChatMessages(chatId, since);
    const seen = [...changes, ...(withLatest ? await this.api.listLatestMessages(chatId) : [])];
    for (const unseenId of rootIds.filter((rootId) => !seen.some(({ id }) => id === rootId))) {
      const root = await this.api.getMessage(unseenId).catch(ignoreFinalError);
      if (root) seen.push(root);
    }
    for (const topic of new Set(seen.flatMap(({ topicId }) => topicId ?? [])))
      changes.push(...((await this.api.listTopicMessages(topic, since).catch(ignoreFinalError)) ?? []));
    // Feishu has no event for an edit, and only marks the message in its lists.
    changes.push(...seen.filter(({ at, editedAt }) => at < since && editedAt !== undefined));
    return changes.sort((a, b) => a.at - b.at);
  }

  private async deliver(message: FeishuMessage, isDirect: boolean, inbox: ChannelInbox): Promise<void> {
    const { api, settings } = this;
    const { id, chatId, at, editedAt, rootId = id, parentId = "", senderId, isBot, mentions } = message;
    const isOwn = senderId === settings.appId || senderId === this.ownId;
    if (isOwn || !(isDirect || settings.groups.includes(chatId))) return;
    const place = isDirect ? DIRECT_PREFIX + chatId : `feishu:${chatId}`;
    const header = { key: id, place, thread: `${place}/${rootId}`, at };
    const { text, pictureKeys } = parseFeishuContent(message.content);
    const version = { written: text, editedAt };
    if (!inbox.wants(editedAt === undefined ? header : { ...header, ...version })) return;

    const ownMention = mentions.find((mention) => mention.id === this.ownId);
    const content = ownMention ? readMention(text, ownMention.key) : { text, addressed: false };
    const addressed = isDirect || content.addressed;
    const isActive = inbox.listActiveThreads().includes(header.thread);
    const needsParent = addressed && parentId && !isActive;
    const parent = needsParent ? await api.getMessage(parentId).catch(ignoreFinalError) : undefined;
    const quoted = parseFeishuContent(parent?.content ?? "");
    const pictures = [
      ...pictureKeys.map((key) => ({ messageId: id, key })),
      ...quoted.pictureKeys.map((key) => ({ messageId: parentId, key })),
    ];
    const wantedPictures = addressed || isActive ? pictures.slice(0, MAX_ATTACHMENTS) : [];
    const downloads = wantedPictures.map(({ messageId, key }) =>
      api.downloadPicture(messageId, key).catch(ignoreFinalError),
    );
    const toName = (placeholder: string): string =>
      `@${mentions.find(({ key }) => key === placeholder)?.name ?? "all"}`;
    await inbox.receive({
      ...header,
      ...version,
      sender: `feishu:${senderId}`,
      bot: isBot || undefined,
      text: content.text.replace(/@_(user_\d+|all)/g, toName),
      addressed,
      background: quoted.text,
      uploads: (await Promise.all(downloads)).filter((upload) => upload !== undefined),
    });
  }
}
