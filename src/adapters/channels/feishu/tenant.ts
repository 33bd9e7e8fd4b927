import { buffer } from "node:stream/consumers";
import { Client, defaultHttpInstance } from "@larksuiteoapi/node-sdk";
import type { Upload } from "../../../domain/attachment";
import { ChannelError } from "../../../domain/channel";
import { messageOf } from "../../../domain/refusal";
import { type Lifetime, limited, Pace, SILENT, TIMEOUT_MS, unreachable } from "../pace";
import type { FeishuSettings } from "../settings";

const PAGE = 50;
const RATE_LIMITS = [99991400, 230020];
/** These codes are about the app's token or scopes. Lower ones are about the request itself. */
const ABOUT_THE_APP = 99_990_000;

defaultHttpInstance.defaults.timeout = TIMEOUT_MS;

/** A message, whether it came as an event or from a list. */
export interface Message {
  id: string;
  chat: string;
  at: number;
  root?: string;
  parent?: string;
  topic?: string;
  sender: string;
  bot: boolean;
  content: string;
  mentions: { key: string; id?: string; name: string }[];
}

interface Listed {
  message_id: string;
  chat_id: string;
  create_time: string;
  root_id?: string;
  parent_id?: string;
  thread_id?: string;
  deleted?: boolean;
  msg_type?: string;
  sender?: { id: string; sender_type: string };
  body?: { content: string };
  mentions?: Message["mentions"];
}

interface Answer<T> {
  code?: number;
  msg?: string;
  data?: T;
}

interface Page<T> {
  items?: T[];
  has_more?: boolean;
  page_token?: string;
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
    this.pace = new Pace(lifetime, explain);
  }

  async me(): Promise<{ open_id: string; app_name: string }> {
    type Info = Answer<never> & { bot: { open_id: string; app_name: string } };
    return (await this.call(() => this.client.request<Info>({ method: "GET", url: "/open-apis/bot/v3/info" }))).bot;
  }

  groups(): Promise<{ chat_id?: string; name?: string }[]> {
    return this.all((params) => this.client.im.chat.list({ params }));
  }

  /** A chat's messages since a time, of which a topic shows only its first. */
  async inChat(container_id: string, since: number): Promise<Message[]> {
    const query = {
      container_id_type: "chat",
      container_id,
      start_time: String(Math.floor(since / 1000)),
      sort_type: "ByCreateTimeAsc",
    } as const;
    return listed(await this.all((params) => this.client.im.message.list({ params: { ...query, ...params } })));
  }

  /** The newest page of a chat, however old. */
  async latest(container_id: string): Promise<Message[]> {
    const params = { container_id_type: "chat", container_id, sort_type: "ByCreateTimeDesc", page_size: PAGE } as const;
    return listed((await this.call(() => this.client.im.message.list({ params }))).data?.items);
  }

  /** A topic cannot be listed by time, so this reads from the newest back. */
  async inTopic(container_id: string, since: number): Promise<Message[]> {
    const query = { container_id_type: "thread", container_id, sort_type: "ByCreateTimeDesc" } as const;
    const items = await this.all(
      (params) => this.client.im.message.list({ params: { ...query, ...params } }),
      ({ create_time }) => Number(create_time) < since,
    );
    return listed(items)
      .filter(({ at }) => at >= since)
      .reverse();
  }

  async message(message_id: string): Promise<Message | undefined> {
    return listed((await this.call(() => this.client.im.message.get({ path: { message_id } }))).data?.items)[0];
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
    await this.call(() => this.client.im.message.reply({ path: { message_id }, data }), true);
  }

  /** A refusal can come with the status 200. */
  private call<T extends Answer<unknown>>(call: () => Promise<T>, write = false): Promise<T> {
    return this.pace.run(async () => {
      const answer = await call();
      if (answer.code) throw refusal(answer);
      return answer;
    }, write);
  }

  private async all<T>(
    call: (paging: { page_size: number; page_token?: string }) => Promise<Answer<Page<T>>>,
    enough: (item: T) => boolean = () => false,
  ): Promise<T[]> {
    const all: T[] = [];
    for (let token: string | undefined; ;) {
      const {
        items = [],
        has_more,
        page_token,
      } = (await this.call(() => call({ page_size: PAGE, page_token: token }))).data ?? {};
      all.push(...items);
      if (!has_more || items.some(enough)) return all;
      token = page_token;
    }
  }
}

function listed(items: unknown[] = []): Message[] {
  return (items as Listed[])
    .filter(({ deleted, msg_type }) => !deleted && msg_type !== "system")
    .map((item) => ({
      id: item.message_id,
      chat: item.chat_id,
      at: Number(item.create_time),
      root: item.root_id || undefined,
      parent: item.parent_id || undefined,
      topic: item.thread_id || undefined,
      sender: item.sender?.id ?? "",
      bot: item.sender?.sender_type !== "user",
      content: item.body?.content ?? "",
      mentions: item.mentions ?? [],
    }));
}

function refusal({ code = 0, msg }: Answer<unknown>, reset?: string): ChannelError {
  if (RATE_LIMITS.includes(code)) return limited("Feishu", reset ?? 1);
  return new ChannelError(`Feishu answered ${code}: ${msg}`, { final: code < ABOUT_THE_APP });
}

function explain(error: unknown): ChannelError {
  const { response, isAxiosError } = error as {
    isAxiosError?: boolean;
    response?: { status: number; data?: Answer<unknown>; headers: Record<string, string> };
  };
  if (!isAxiosError) return new ChannelError(`Feishu refused the app: ${messageOf(error)}`);
  if (!response) return unreachable("Feishu", error);
  const { status, data, headers } = response;
  if (status === 429) return limited("Feishu", headers["x-ogw-ratelimit-reset"]);
  if (status < 500 && data?.code) return refusal(data, headers["x-ogw-ratelimit-reset"]);
  return new ChannelError(`Feishu answered ${status}.`, { final: status < 500 });
}
