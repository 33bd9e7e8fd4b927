import {
  type Logger,
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  WebClient,
} from "@slack/web-api";
import * as z from "zod";
import { MAX_PICTURE_BYTES, type Upload } from "../../../domain/messages/attachment";
import { ChannelError, getRetryOutlook } from "../../../ports/channel";
import { parseServiceResponse, serviceUnavailableError, unexpectedResponseError } from "../errors";
import {
  CHANNEL_TIMEOUT_MS,
  type ChannelDeps,
  rateLimitedError,
  RateLimiter,
  serviceUnreachableError,
  SILENT_LOGGER,
} from "../rate-limiter";
import type { SlackSettings } from "../settings";

const PAGE_SIZE = 200;
/** Those after which the same request may yet succeed. */
const RETRYABLE_CODES =
  /auth|token|account_inactive|missing_scope|internal_error|fatal_error|service_unavailable|request_timeout|rate_?limited/;

export const SLACK_LOGGER: Logger = {
  ...SILENT_LOGGER,
  setLevel: () => undefined,
  setName: () => undefined,
  getLevel: () => LogLevel.ERROR,
};

const text = z.string().optional();

export const SlackMessage = z.object({
  ts: z.string(),
  thread_ts: text,
  latest_reply: text,
  subtype: text,
  user: text,
  bot_id: text
    .nullable()
    .transform((id) => id ?? undefined)
    .optional(),
  text,
  edited: z.object({ ts: z.string() }).optional(),
  blocks: z
    .array(z.object({ block_id: text }))
    .optional()
    .catch(undefined),
  attachments: z
    .array(z.object({ text, fallback: text }))
    .optional()
    .catch(undefined),
  files: z
    .array(z.object({ name: text, size: z.number().optional(), mimetype: text, url_private: text }))
    .optional()
    .catch(undefined),
});
export type SlackMessage = z.infer<typeof SlackMessage>;

const SlackPage = z.object({ response_metadata: z.object({ next_cursor: text }).optional() });
const SlackMessagesPage = SlackPage.extend({ messages: z.array(SlackMessage) });
const SlackConversationsPage = SlackPage.extend({ channels: z.array(z.object({ id: z.string(), name: text })) });
const SlackAccount = z.object({
  user_id: z.string(),
  bot_id: text,
  team_id: z.string(),
  team: z.string(),
  user: z.string(),
});

/** The Web API, which here repeats nothing by itself. */
export class SlackApi {
  readonly clientOptions: ConstructorParameters<typeof WebClient>[1];
  private readonly web: WebClient;
  /** Slack limits each method by itself. */
  private readonly paces = new Map<string, RateLimiter>();

  constructor(
    private readonly settings: SlackSettings,
    private readonly lifetime: ChannelDeps,
  ) {
    this.clientOptions = {
      slackApiUrl: settings.url,
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
      timeout: CHANNEL_TIMEOUT_MS,
    };
    this.web = new WebClient(settings.botToken, { ...this.clientOptions, logger: SLACK_LOGGER });
  }

  getAccount(): Promise<z.infer<typeof SlackAccount>> {
    return this.call("auth.test", SlackAccount, () => this.web.auth.test());
  }

  /** Slack takes this token only in the header, and a `token` argument would put it in the body too. */
  async checkAppToken(): Promise<void> {
    await this.call("apps.connections.open", z.object({ url: z.string() }), () =>
      new WebClient(this.settings.appToken, { ...this.clientOptions, logger: SLACK_LOGGER }).apps.connections.open(),
    );
  }

  async postMessage(message: Parameters<WebClient["chat"]["postMessage"]>[0]): Promise<void> {
    await this.paceOf("chat.postMessage").run(() => this.web.chat.postMessage(message), true);
  }

  /** The channels, or the direct conversations, that the app is in. */
  async listConversations(types: "im" | "public_channel,private_channel"): Promise<{ id: string; name?: string }[]> {
    const pages = await this.pages("users.conversations", SlackConversationsPage, (paging) =>
      this.web.users.conversations({ types, exclude_archived: true, ...paging }),
    );
    return pages.flatMap(({ channels }) => channels);
  }

  /** Newest first: all since that time, and whatever older ones fill the last page. */
  async listHistory(channel: string, since: number): Promise<SlackMessage[]> {
    const pages = await this.pages(
      "conversations.history",
      SlackMessagesPage,
      (paging) => this.web.conversations.history({ channel, ...paging }),
      ({ messages }) => Number(messages.at(-1)?.ts) <= since,
    );
    return pages.flatMap(({ messages }) => messages);
  }

  async listReplies(channel: string, ts: string, oldest?: string): Promise<SlackMessage[]> {
    const pages = await this.pages("conversations.replies", SlackMessagesPage, (paging) =>
      this.web.conversations.replies({ channel, ts, oldest, ...paging }),
    );
    return pages.flatMap(({ messages }) => messages);
  }

  /** The token goes only to Slack's own hosts. */
  async downloadFile({
    name = "file",
    size = 0,
    mimetype,
    url_private: url,
  }: NonNullable<SlackMessage["files"]>[number]): Promise<Upload[]> {
    const origins = ["https://files.slack.com", new URL(this.settings.url).origin];
    if (!url || size > MAX_PICTURE_BYTES || !origins.includes(new URL(url).origin)) return [];
    return this.paceOf("files").run(async () => {
      const headers = { authorization: `Bearer ${this.settings.botToken}` };
      const response = await fetch(url, {
        headers,
        redirect: "manual",
        signal: AbortSignal.timeout(CHANNEL_TIMEOUT_MS),
      });
      const base64 = Buffer.from(await response.arrayBuffer()).toString("base64");
      // Slack answers with its sign-in page if the token may not read files.
      const isSignIn = response.headers.get("content-type")?.includes("html") && !mimetype?.includes("html");
      return response.ok && !isSignIn ? [{ name, base64 }] : [];
    });
  }

  private paceOf(method: string): RateLimiter {
    const pace =
      this.paces.get(method) ?? new RateLimiter(this.lifetime, (error) => fromSlackError(error, this.settings.url));
    this.paces.set(method, pace);
    return pace;
  }

  private async call<T>(method: string, schema: z.ZodType<T>, call: () => Promise<unknown>): Promise<T> {
    return parseServiceResponse("Slack", schema, await this.paceOf(method).run(call));
  }

  /** Waits out a rate limit and goes on. A catch-up that started over would stop at the same place each time. */
  private async pages<P extends z.infer<typeof SlackPage>>(
    method: string,
    schema: z.ZodType<P>,
    call: (paging: { cursor?: string; limit: number }) => Promise<unknown>,
    enough: (page: P) => boolean = () => false,
  ): Promise<P[]> {
    const { clock, signal } = this.lifetime;
    for (const pages: P[] = []; ;) {
      try {
        const cursor = pages.at(-1)?.response_metadata?.next_cursor;
        const page = await this.call(method, schema, () => call({ cursor, limit: PAGE_SIZE }));
        pages.push(page);
        if (!page.response_metadata?.next_cursor || enough(page)) return pages;
      } catch (error) {
        const { retryAfterMs } = getRetryOutlook(error);
        if (!retryAfterMs) throw error;
        await clock.sleep(retryAfterMs, signal);
        signal.throwIfAborted();
      }
    }
  }
}

export function fromSlackError(error: unknown, url: string): ChannelError {
  if (error instanceof WebAPIRateLimitedError) return rateLimitedError("Slack", error.retryAfter);
  if (error instanceof WebAPIHTTPError)
    return error.statusCode >= 500
      ? serviceUnavailableError("Slack", error.statusCode)
      : unexpectedResponseError("Slack", error.statusCode);
  const cause = error instanceof WebAPIRequestError ? error.original : error;
  // The SDK throws a TypeError of its own on JSON that is no object. One from `fetch` has a cause.
  if (cause instanceof TypeError && !cause.cause) return unexpectedResponseError("Slack");
  if (!(error instanceof WebAPIPlatformError)) return serviceUnreachableError("Slack", cause, url);
  const code: unknown = error.data.error;
  // The SDK passes off a body that is not JSON as the code.
  if (typeof code !== "string" || !/^[a-z][a-z\d_]+$/.test(code)) return unexpectedResponseError("Slack");
  const advice = /auth|token/.test(code)
    ? " Connect it again with valid tokens."
    : code === "not_in_channel"
      ? " Invite the app to the channel."
      : code === "missing_scope"
        ? " Give the app the scopes in Superagent's manifest, and install it again."
        : "";
  return new ChannelError(`Slack answered ${code}.${advice}`, { final: !RETRYABLE_CODES.test(code) });
}
