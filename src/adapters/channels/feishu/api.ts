import "./http";
import { buffer } from "node:stream/consumers";
import { Client } from "@larksuiteoapi/node-sdk";
import * as z from "zod";
import type { Upload } from "../../../domain/messages/attachment";
import { ChannelError, type OutgoingPicture } from "../../../ports/channel";
import { type ChannelDeps, SILENT_LOGGER } from "../connection";
import { httpStatusError, parseServiceResponse, rateLimitedError, serviceUnreachableError } from "../errors";
import { RateLimiter } from "../rate-limiter";
import type { FeishuSettings } from "../settings";
import type { FeishuReply } from "./content";

const PAGE_SIZE = 50;
const MONTHLY_QUOTA_CODE = 99991403;
const QUOTA_WAIT_MS = 3_600_000;
const RATE_LIMIT_CODES = [99991400, 230020];
/** Error codes from here up are about the app's token or scopes. Lower codes are about the request itself. */
const FIRST_APP_ERROR_CODE = 99_990_000;

/** A message in one form, whether it came as a live event or from a list. */
export interface FeishuMessage {
  id: string;
  chatId: string;
  at: number;
  editedAt?: number;
  rootId?: string;
  parentId?: string;
  topicId?: string;
  senderId: string;
  isBot: boolean;
  content: string;
  mentions: { key: string; id?: string; name: string }[];
}

const text = z.string().optional();

const FeishuListedMessage = z.object({
  message_id: z.string(),
  chat_id: z.string().default(""),
  create_time: z.string(),
  update_time: text,
  updated: z.boolean().optional(),
  root_id: text,
  parent_id: text,
  thread_id: text,
  deleted: z.boolean().optional(),
  msg_type: text,
  sender: z.object({ id: text, sender_type: text }).optional(),
  body: z.object({ content: text }).optional(),
  mentions: z.array(z.object({ key: z.string(), id: text, name: z.string().default("") })).nullish(),
});
type FeishuListedMessage = z.infer<typeof FeishuListedMessage>;

const FeishuResponse = z.looseObject({ code: z.number(), msg: text });
const FeishuBot = z.object({ bot: z.object({ open_id: z.string(), app_name: z.string() }) });
const FeishuGroup = z.object({ chat_id: z.string(), name: text });
const Paging = z.object({ has_more: z.boolean().optional(), page_token: text });

type FeishuPageRequest = (paging: { page_size: number; page_token?: string }) => Promise<unknown>;

const firstPageOnly = (): boolean => true;

/** Feishu's server API, as one app sees it. */
export class FeishuApi {
  private readonly client: Client;
  private readonly limiter: RateLimiter;

  constructor({ appId, appSecret, url }: FeishuSettings, deps: ChannelDeps) {
    // The SDK's own token cache is keyed by the app's id alone, so it would hide a wrong secret or address.
    const tokens = new Map<unknown, { value: unknown; until: number }>();
    const cache = {
      set: (key: unknown, value: unknown, until = Infinity) =>
        Promise.resolve(Boolean(tokens.set(key, { value, until }))),
      get: (key: unknown) =>
        Promise.resolve((tokens.get(key)?.until ?? 0) > Date.now() ? tokens.get(key)?.value : undefined),
    };
    this.client = new Client({ appId, appSecret, domain: url.replace(/\/+$/, ""), logger: SILENT_LOGGER, cache });
    this.limiter = new RateLimiter(deps, (error) => toChannelError(error, url));
  }

  getBot(): Promise<z.infer<typeof FeishuBot>> {
    return this.call(FeishuBot, () => this.client.request({ method: "GET", url: "/open-apis/bot/v3/info" }));
  }

  listGroups(): Promise<z.infer<typeof FeishuGroup>[]> {
    return this.readPages(FeishuGroup, (params) => this.client.im.chat.list({ params }));
  }

  /** Returns a chat's messages since a time. Of each topic, this list has only the first message. */
  listChatMessages(container_id: string, since: number): Promise<FeishuMessage[]> {
    const start_time = String(Math.floor(since / 1000));
    const query = { container_id_type: "chat", container_id, start_time, sort_type: "ByCreateTimeAsc" } as const;
    return this.readMessages((paging) => this.client.im.message.list({ params: { ...query, ...paging } }));
  }

  /** Returns the newest page of a chat's messages, however old they are. */
  listLatestMessages(container_id: string): Promise<FeishuMessage[]> {
    const query = { container_id_type: "chat", container_id, sort_type: "ByCreateTimeDesc" } as const;
    return this.readMessages(
      (paging) => this.client.im.message.list({ params: { ...query, ...paging } }),
      firstPageOnly,
    );
  }

  /** A topic cannot be listed by time, so this reads back from its newest message. */
  async listTopicMessages(container_id: string, since: number): Promise<FeishuMessage[]> {
    const query = { container_id_type: "thread", container_id, sort_type: "ByCreateTimeDesc" } as const;
    const messages = await this.readMessages(
      (paging) => this.client.im.message.list({ params: { ...query, ...paging } }),
      (page) => page.some(({ create_time }) => Number(create_time) < since),
    );
    return messages.filter(({ at, editedAt }) => at >= since || editedAt !== undefined).reverse();
  }

  async getMessage(message_id: string): Promise<FeishuMessage | undefined> {
    return (await this.readMessages(() => this.client.im.message.get({ path: { message_id } }), firstPageOnly))[0];
  }

  downloadPicture(message_id: string, file_key: string): Promise<Upload> {
    const request = { path: { message_id, file_key }, params: { type: "image" } };
    return this.limiter.run(async () => {
      const file = await this.client.im.messageResource.get(request);
      return { name: file_key, base64: (await buffer(file.getReadableStream())).toString("base64") };
    });
  }

  /** Returns the key by which a message can show the picture. */
  async uploadPicture({ bytes }: OutgoingPicture): Promise<string> {
    const data = { image_type: "message", image: bytes } as const;
    const uploaded = await this.limiter.run(() => this.client.im.image.create({ data }));
    return parseServiceResponse("Feishu", z.object({ image_key: z.string() }), uploaded).image_key;
  }

  async reply(message_id: string, message: FeishuReply, uuid: string, reply_in_thread: boolean): Promise<void> {
    const data = { ...message, uuid, reply_in_thread };
    const request = { path: { message_id }, data };
    await this.call(FeishuResponse, () => this.client.im.message.reply(request), { isWrite: true });
  }

  private call<T>(schema: z.ZodType<T>, request: () => Promise<unknown>, options = { isWrite: false }): Promise<T> {
    return this.limiter.run(async () => {
      const response = parseServiceResponse("Feishu", FeishuResponse, await request());
      // Feishu can report an error with the status 200.
      if (response.code) throw errorFromCode(response);
      return parseServiceResponse("Feishu", schema, response);
    }, options);
  }

  private async readPages<T>(
    item: z.ZodType<T>,
    request: FeishuPageRequest,
    stopAt?: (page: T[]) => boolean,
  ): Promise<T[]> {
    const schema = z.object({ data: Paging.extend({ items: z.array(item).nullish() }) });
    const items: T[] = [];
    let page_token: string | undefined;
    do {
      const { data } = await this.call(schema, () => request({ page_size: PAGE_SIZE, page_token }));
      const page = data.items ?? [];
      items.push(...page);
      page_token = data.has_more && !stopAt?.(page) ? data.page_token : undefined;
    } while (page_token);
    return items;
  }

  private async readMessages(
    request: FeishuPageRequest,
    stopAt?: (page: FeishuListedMessage[]) => boolean,
  ): Promise<FeishuMessage[]> {
    const items = await this.readPages(FeishuListedMessage, request, stopAt);
    return items.filter(({ deleted, msg_type }) => !deleted && msg_type !== "system").map(toMessage);
  }
}

function toMessage(item: FeishuListedMessage): FeishuMessage {
  return {
    id: item.message_id,
    chatId: item.chat_id,
    at: Number(item.create_time),
    editedAt: item.updated ? Number(item.update_time ?? item.create_time) : undefined,
    rootId: item.root_id || undefined,
    parentId: item.parent_id || undefined,
    topicId: item.thread_id || undefined,
    senderId: item.sender?.id ?? "",
    isBot: item.sender?.sender_type !== "user",
    content: item.body?.content ?? "",
    mentions: item.mentions ?? [],
  };
}

function errorFromCode(response: z.infer<typeof FeishuResponse>, resetSeconds?: string): ChannelError {
  const { code, msg = "no reason given" } = response;
  if (RATE_LIMIT_CODES.includes(code)) return rateLimitedError("Feishu", resetSeconds ?? 1);
  if (code === MONTHLY_QUOTA_CODE)
    return new ChannelError(
      "Your Feishu tenant has used up this month's API calls, so replies wait. An administrator can raise the quota. Superagent tries again each hour.",
      { retryAfterMs: QUOTA_WAIT_MS },
    );
  return new ChannelError(`Feishu answered ${code}: ${msg}`, { final: code < FIRST_APP_ERROR_CODE });
}

function toChannelError(error: unknown, url: string): ChannelError {
  const { response, isAxiosError, config } = error as {
    isAxiosError?: boolean;
    config?: { responseType?: string };
    response?: { status: number; data?: unknown; headers: Record<string, string> };
  };
  if (!isAxiosError || !response) return serviceUnreachableError("Feishu", error, url);
  const { status, data, headers } = response;
  const body = FeishuResponse.safeParse(data).data;
  const resetSeconds = headers["x-ogw-ratelimit-reset"];
  if (status === 429 && body?.code !== MONTHLY_QUOTA_CODE) return rateLimitedError("Feishu", resetSeconds);
  if (status >= 500) return httpStatusError("Feishu", status);
  if (body?.code) return errorFromCode(body, resetSeconds);
  // When the download of a picture fails, the body is a stream, which is not read.
  if (config?.responseType === "stream") return new ChannelError(`Feishu answered ${status}.`, { final: true });
  return httpStatusError("Feishu", status);
}
