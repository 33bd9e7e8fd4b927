import {
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type Logger,
} from "@slack/web-api";
import { MAX_PICTURE_BYTES, type Upload } from "../../../domain/attachment";
import { ChannelError } from "../../../domain/channel";
import { type Lifetime, limited, Pace, SILENT, TIMEOUT_MS, unreachable } from "../pace";
import type { SlackSettings } from "../settings";

const PAGE = 200;
/** Those after which the same request may yet succeed. */
const PASSING =
  /auth|token|account_inactive|missing_scope|internal_error|fatal_error|service_unavailable|request_timeout|rate_?limited/;

export const logger: Logger = {
  ...SILENT,
  setLevel: () => undefined,
  setName: () => undefined,
  getLevel: () => LogLevel.ERROR,
};

export interface Message {
  ts: string;
  thread_ts?: string;
  latest_reply?: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  text?: string;
  blocks?: { block_id?: string }[];
  attachments?: { text?: string; fallback?: string }[];
  files?: { name?: string; size?: number; url_private?: string }[];
}

interface Page {
  response_metadata?: { next_cursor?: string };
}

/** The Web API, which here repeats nothing by itself. */
export class Workspace {
  readonly options: ConstructorParameters<typeof WebClient>[1];
  private readonly web: WebClient;
  private readonly pace: Pace;

  constructor(
    private readonly settings: SlackSettings,
    lifetime: Lifetime,
  ) {
    this.options = {
      slackApiUrl: settings.url,
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      timeout: TIMEOUT_MS,
    };
    this.web = new WebClient(settings.botToken, { ...this.options, logger });
    this.pace = new Pace(lifetime, explain);
  }

  call<T>(call: (web: WebClient) => Promise<T>, write = false): Promise<T> {
    return this.pace.run(() => call(this.web), write);
  }

  /** Slack takes this token only in the header, and a `token` argument would put it in the body too. */
  async tryAppToken(): Promise<void> {
    await this.pace.run(() =>
      new WebClient(this.settings.appToken, { ...this.options, logger }).apps.connections.open(),
    );
  }

  /** The channels, or the direct conversations, that the app is in. */
  conversations(types: "im" | "public_channel,private_channel"): Promise<{ id?: string; name?: string }[]> {
    return this.all(
      (web, paging) => web.users.conversations({ types, exclude_archived: true, ...paging }),
      ({ channels }) => channels,
    );
  }

  history(channel: string, oldest: string): Promise<Message[]> {
    return this.all(
      (web, paging) => web.conversations.history({ channel, oldest, ...paging }),
      ({ messages }) => messages as Message[],
    );
  }

  /** The newest page of what came before. */
  async before(channel: string, latest: string): Promise<Message[]> {
    const { messages = [] } = await this.call((web) =>
      web.conversations.history({ channel, latest, inclusive: true, limit: PAGE }),
    );
    return messages as Message[];
  }

  replies(channel: string, ts: string, oldest?: string): Promise<Message[]> {
    return this.all(
      (web, paging) => web.conversations.replies({ channel, ts, oldest, ...paging }),
      ({ messages }) => messages as Message[],
    );
  }

  /** The token goes only to Slack's own hosts. */
  async download({
    name = "file",
    size = 0,
    url_private: url,
  }: NonNullable<Message["files"]>[number]): Promise<Upload[]> {
    const origins = ["https://files.slack.com", new URL(this.settings.url).origin];
    if (!url || size > MAX_PICTURE_BYTES || !origins.includes(new URL(url).origin)) return [];
    return this.pace.run(async () => {
      const headers = { authorization: `Bearer ${this.settings.botToken}` };
      const response = await fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) });
      const base64 = Buffer.from(await response.arrayBuffer()).toString("base64");
      return response.ok ? [{ name, base64 }] : [];
    });
  }

  private async all<P extends Page, T>(
    call: (web: WebClient, paging: { cursor?: string; limit: number }) => Promise<P>,
    itemsOf: (page: P) => T[] | undefined,
  ): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.call((web) => call(web, { cursor, limit: PAGE }));
      items.push(...(itemsOf(page) ?? []));
      cursor = page.response_metadata?.next_cursor;
    } while (cursor);
    return items;
  }
}

export function explain(error: unknown): ChannelError {
  if (error instanceof WebAPIRateLimitedError) return limited("Slack", error.retryAfter);
  if (error instanceof WebAPIHTTPError) return new ChannelError(`Slack answered ${error.statusCode}.`);
  if (!(error instanceof WebAPIPlatformError)) return unreachable("Slack", error);
  const code = error.data.error;
  const advice = /auth|token/.test(code)
    ? " Connect it again with valid tokens."
    : code === "not_in_channel"
      ? " Invite the app to the channel."
      : "";
  return new ChannelError(`Slack answered ${code}.${advice}`, { final: !PASSING.test(code) });
}
