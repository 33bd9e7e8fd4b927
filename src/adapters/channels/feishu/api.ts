import "./http";
import { buffer } from "node:stream/consumers";
import { Client } from "@larksuiteoapi/node-sdk";
import * as z from "zod";
import type { Upload } from "../../../domain/messages/attachment";
import { ChannelError } from "../../../ports/channel";
import { parseServiceResponse, serviceUnavailableError, unexpectedResponseError } from "../errors";
import {
  type ChannelDeps,
  rateLimitedError,
  RateLimiter,
  serviceUnreachableError,
  SILENT_LOGGER,
} from "../rate-limiter";
import type { FeishuSettings } from "../settings";

const PAGE_SIZE = 50;
const MONTHLY_QUOTA_CODE = 99991403;
const QUOTA_WAIT_MS = 3_600_000;
const RATE_LIMIT_CODES = [99991400, 230020];
/** These codes are about the app's token or scopes. Lower ones are about the request itself. */
const FIRST_APP_ERROR_CODE = 99_990_000;

/** A message, whether it came as an event or from a list. */
export interface FeishuMessage {
  id: string;
  chat: string;
  at: number;
  editedAt?: number;
  root?: string;
  parent?: string;
  topic?: string;
  sender: string;
  bot: boolean;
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

interface FeishuPage<T> {
  items?: T[] | null;
  has_more?: boolean;
  page_token?: string;
}

function pageOf<T>(item: z.ZodType<T>): z.ZodType<{ data: FeishuPage<T> }> {
  return z.object({
    data: z.object({ items: z.array(item).nullish(), has_more: z.boolean().optional(), page_token: text }),
  });
}

/** The server API, as one app sees it. */
export class FeishuApi {
  private readonly client: Client;
  private readonly pace: RateLimiter;

  constructor({ appId, appSecret, url }: FeishuSettings, lifetime: ChannelDeps) {
    // The SDK's own cache is by the app's id alone, and would hide a wrong secret or address.
    const tokens = new Map<unknown, { value: unknown; until: number }>();
    const cache = {
      set: (key: unknown, value: unknown, until = Infinity) =>
        Promise.resolve(Boolean(tokens.set(key, { value, until }))),
      get: (key: unknown) =>
        Promise.resolve((tokens.get(key)?.until ?? 0) > Date.now() ? tokens.get(key)?.value : undefined),
    };
    this.client = new Client({ appId, appSecret, domain: url.replace(/\/+$/, ""), logger: SILENT_LOGGER, cache });
    this.pace = new RateLimiter(lifetime, (error) => toChannelError(error, url));
  }

  async getBot(): Promise<{ open_id: string; app_name: string }> {
    return (await this.call(FeishuBot, () => this.client.request({ method: "GET", url: "/open-apis/bot/v3/info" })))
      .bot;
  }

  listGroups(): Promise<z.infer<typeof FeishuGroup>[]> {
    return this.all(FeishuGroup, (params) => this.client.im.chat.list({ params }));
  }

  /** A chat's messages since a time, of which a topic shows only its first. */
  async listChatMessages(container_id: string, since: number): Promise<FeishuMessage[]> {
    const query = {
      container_id_type: "chat",
      container_id,
      start_time: String(Math.floor(since / 1000)),
      sort_type: "ByCreateTimeAsc",
    } as const;
    return toMessages(
      await this.all(FeishuListedMessage, (params) => this.client.im.message.list({ params: { ...query, ...params } })),
    );
  }

  /** The newest page of a chat, however old. */
  async listLatestMessages(container_id: string): Promise<FeishuMessage[]> {
    const params = {
      container_id_type: "chat",
      container_id,
      sort_type: "ByCreateTimeDesc",
      page_size: PAGE_SIZE,
    } as const;
    return toMessages(
      (await this.call(pageOf(FeishuListedMessage), () => this.client.im.message.list({ params }))).data.items,
    );
  }

  /** A topic cannot be listed by time, so this reads from the newest back. */
  async listTopicMessages(container_id: string, since: number): Promise<FeishuMessage[]> {
    const query = { container_id_type: "thread", container_id, sort_type: "ByCreateTimeDesc" } as const;
    const items = await this.all(
      FeishuListedMessage,
      (params) => this.client.im.message.list({ params: { ...query, ...params } }),
      ({ create_time }) => Number(create_time) < since,
    );
    return toMessages(items)
      .filter(({ at, editedAt }) => at >= since || editedAt !== undefined)
      .reverse();
  }

  async getMessage(message_id: string): Promise<FeishuMessage | undefined> {
    return toMessages(
      (await this.call(pageOf(FeishuListedMessage), () => this.client.im.message.get({ path: { message_id } }))).data
        .items,
    )[0];
  }

  downloadPicture(message_id: string, file_key: string): Promise<Upload> {
    return this.pace.run(async () => {
      const file = await this.client.im.messageResource.get({
        path: { message_id, file_key },
        params: { type: "image" },
      });
      return { name: file_key, base64: (await buffer(file.getReadableStream())).toString("base64") };
    });
  }

  async reply(message_id: string, content: string, uuid: string, reply_in_thread: boolean): Promise<void> {
    const data = { msg_type: "text", content, uuid, reply_in_thread };
    await this.call(FeishuResponse, () => this.client.im.message.reply({ path: { message_id }, data }), true);
  }

  /** A refusal can come with the status 200. */
  private call<T>(schema: z.ZodType<T>, call: () => Promise<unknown>, write = false): Promise<T> {
    return this.pace.run(async () => {
      const answer = parseServiceResponse("Feishu", FeishuResponse, await call());
      if (answer.code) throw errorFromCode(answer);
      return parseServiceResponse("Feishu", schema, answer);
    }, write);
  }

  private async all<T>(
    item: z.ZodType<T>,
    call: (paging: { page_size: number; page_token?: string }) => Promise<unknown>,
    enough: (item: T) => boolean = () => false,
  ): Promise<T[]> {
    const all: T[] = [];
    for (let token: string | undefined; ;) {
      const { data } = await this.call(pageOf(item), () => call({ page_size: PAGE_SIZE, page_token: token }));
      const { items, has_more, page_token } = data;
      all.push(...(items ?? []));
      if (!has_more || !page_token || items?.some(enough)) return all;
      token = page_token;
    }
  }
}

function toMessages(items: FeishuPage<FeishuListedMessage>["items"]): FeishuMessage[] {
  return (items ?? [])
    .filter(({ deleted, msg_type }) => !deleted && msg_type !== "system")
    .map((item) => ({
      id: item.message_id,
      chat: item.chat_id,
      at: Number(item.create_time),
      editedAt: item.updated ? Number(item.update_time ?? item.create_time) : undefined,
      root: item.root_id || undefined,
      parent: item.parent_id || undefined,
      topic: item.thread_id || undefined,
      sender: item.sender?.id ?? "",
      bot: item.sender?.sender_type !== "user",
      content: item.body?.content ?? "",
      mentions: item.mentions ?? [],
    }));
}

function errorFromCode(
  { code, msg = "no reason given" }: z.infer<typeof FeishuResponse>,
  reset?: string,
): ChannelError {
  if (RATE_LIMIT_CODES.includes(code)) return rateLimitedError("Feishu", reset ?? 1);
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
  const answer = FeishuResponse.safeParse(data).data;
  if (status === 429 && answer?.code !== MONTHLY_QUOTA_CODE)
    return rateLimitedError("Feishu", headers["x-ogw-ratelimit-reset"]);
  if (status >= 500) return serviceUnavailableError("Feishu", status);
  if (answer?.code) return errorFromCode(answer, headers["x-ogw-ratelimit-reset"]);
  // The refusal of a picture comes as a stream, which is not read.
  if (config?.responseType === "stream") return new ChannelError(`Feishu answered ${status}.`, { final: true });
  return unexpectedResponseError("Feishu", status);
}
