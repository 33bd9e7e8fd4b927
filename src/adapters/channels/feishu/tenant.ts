import { buffer } from "node:stream/consumers";
import { Client } from "@larksuiteoapi/node-sdk";
import * as z from "zod";
import type { Upload } from "../../../domain/attachment";
import { ChannelError } from "../../../domain/channel";
import { notTheService, parseAnswer, unavailable } from "../answers";
import { type Lifetime, limited, Pace, SILENT, unreachable } from "../pace";
import type { FeishuSettings } from "../settings";
import "./http";

const PAGE = 50;
const MONTHLY_QUOTA = 99991403;
const QUOTA_WAIT_MS = 3_600_000;
const RATE_LIMITS = [99991400, 230020];
/** These codes are about the app's token or scopes. Lower ones are about the request itself. */
const ABOUT_THE_APP = 99_990_000;

/** A message, whether it came as an event or from a list. */
export interface Message {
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

const Listed = z.object({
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
type Listed = z.infer<typeof Listed>;

const Answer = z.looseObject({ code: z.number(), msg: text });
const Bot = z.object({ bot: z.object({ open_id: z.string(), app_name: z.string() }) });
const Group = z.object({ chat_id: z.string(), name: text });

interface Page<T> {
  items?: T[] | null;
  has_more?: boolean;
  page_token?: string;
}

function pageOf<T>(item: z.ZodType<T>): z.ZodType<{ data: Page<T> }> {
  return z.object({
    data: z.object({ items: z.array(item).nullish(), has_more: z.boolean().optional(), page_token: text }),
  });
}

/** The server API, as one app sees it. */
export class Tenant {
  private readonly client: Client;
  private readonly pace: Pace;

  constructor({ appId, appSecret, url }: FeishuSettings, lifetime: Lifetime) {
    // The SDK's own cache is by the app's id alone, and would hide a wrong secret or address.
    const tokens = new Map<unknown, { value: unknown; until: number }>();
    const cache = {
      set: (key: unknown, value: unknown, until = Infinity) =>
        Promise.resolve(Boolean(tokens.set(key, { value, until }))),
      get: (key: unknown) =>
        Promise.resolve((tokens.get(key)?.until ?? 0) > Date.now() ? tokens.get(key)?.value : undefined),
    };
    this.client = new Client({ appId, appSecret, domain: url.replace(/\/+$/, ""), logger: SILENT, cache });
    this.pace = new Pace(lifetime, (error) => explain(error, url));
  }

  async me(): Promise<{ open_id: string; app_name: string }> {
    return (await this.call(Bot, () => this.client.request({ method: "GET", url: "/open-apis/bot/v3/info" }))).bot;
  }

  groups(): Promise<z.infer<typeof Group>[]> {
    return this.all(Group, (params) => this.client.im.chat.list({ params }));
  }

  /** A chat's messages since a time, of which a topic shows only its first. */
  async inChat(container_id: string, since: number): Promise<Message[]> {
    const query = {
      container_id_type: "chat",
      container_id,
      start_time: String(Math.floor(since / 1000)),
      sort_type: "ByCreateTimeAsc",
    } as const;
    return listed(await this.all(Listed, (params) => this.client.im.message.list({ params: { ...query, ...params } })));
  }

  /** The newest page of a chat, however old. */
  async latest(container_id: string): Promise<Message[]> {
    const params = { container_id_type: "chat", container_id, sort_type: "ByCreateTimeDesc", page_size: PAGE } as const;
    return listed((await this.call(pageOf(Listed), () => this.client.im.message.list({ params }))).data.items);
  }

  /** A topic cannot be listed by time, so this reads from the newest back. */
  async inTopic(container_id: string, since: number): Promise<Message[]> {
    const query = { container_id_type: "thread", container_id, sort_type: "ByCreateTimeDesc" } as const;
    const items = await this.all(
      Listed,
      (params) => this.client.im.message.list({ params: { ...query, ...params } }),
      ({ create_time }) => Number(create_time) < since,
    );
    return listed(items)
      .filter(({ at, editedAt }) => at >= since || editedAt !== undefined)
      .reverse();
  }

  async message(message_id: string): Promise<Message | undefined> {
    return listed(
      (await this.call(pageOf(Listed), () => this.client.im.message.get({ path: { message_id } }))).data.items,
    )[0];
  }

  picture(message_id: string, file_key: string): Promise<Upload> {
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
    await this.call(Answer, () => this.client.im.message.reply({ path: { message_id }, data }), true);
  }

  /** A refusal can come with the status 200. */
  private call<T>(schema: z.ZodType<T>, call: () => Promise<unknown>, write = false): Promise<T> {
    return this.pace.run(async () => {
      const answer = parseAnswer("Feishu", Answer, await call());
      if (answer.code) throw refusal(answer);
      return parseAnswer("Feishu", schema, answer);
    }, write);
  }

  private async all<T>(
    item: z.ZodType<T>,
    call: (paging: { page_size: number; page_token?: string }) => Promise<unknown>,
    enough: (item: T) => boolean = () => false,
  ): Promise<T[]> {
    const all: T[] = [];
    for (let token: string | undefined; ;) {
      const { data } = await this.call(pageOf(item), () => call({ page_size: PAGE, page_token: token }));
      const { items, has_more, page_token } = data;
      all.push(...(items ?? []));
      if (!has_more || !page_token || items?.some(enough)) return all;
      token = page_token;
    }
  }
}

function listed(items: Page<Listed>["items"]): Message[] {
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

function refusal({ code, msg = "no reason given" }: z.infer<typeof Answer>, reset?: string): ChannelError {
  if (RATE_LIMITS.includes(code)) return limited("Feishu", reset ?? 1);
  if (code === MONTHLY_QUOTA)
    return new ChannelError(
      "Your Feishu tenant has used up this month's API calls, so replies wait. An administrator can raise the quota. Superagent tries again each hour.",
      { retryAfterMs: QUOTA_WAIT_MS },
    );
  return new ChannelError(`Feishu answered ${code}: ${msg}`, { final: code < ABOUT_THE_APP });
}

function explain(error: unknown, url: string): ChannelError {
  const { response, isAxiosError, config } = error as {
    isAxiosError?: boolean;
    config?: { responseType?: string };
    response?: { status: number; data?: unknown; headers: Record<string, string> };
  };
  if (!isAxiosError || !response) return unreachable("Feishu", error, url);
  const { status, data, headers } = response;
  const answer = Answer.safeParse(data).data;
  if (status === 429 && answer?.code !== MONTHLY_QUOTA) return limited("Feishu", headers["x-ogw-ratelimit-reset"]);
  if (status >= 500) return unavailable("Feishu", status);
  if (answer?.code) return refusal(answer, headers["x-ogw-ratelimit-reset"]);
  // The refusal of a picture comes as a stream, which is not read.
  if (config?.responseType === "stream") return new ChannelError(`Feishu answered ${status}.`, { final: true });
  return notTheService("Feishu", status);
}
