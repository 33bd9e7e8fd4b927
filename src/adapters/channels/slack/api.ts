import * as slack from "@slack/web-api";
import * as z from "zod";
import { MAX_PICTURE_BYTES, type Upload } from "../../../domain/messages/attachment";
import { ChannelError, getRetryOutlook, type OutgoingPicture } from "../../../ports/channel";
import { CHANNEL_TIMEOUT_MS, type ChannelDeps, SILENT_LOGGER } from "../connection";
import * as errors from "../errors";
import { RateLimiter } from "../rate-limiter";
import type { SlackSettings } from "../settings";

const PAGE_SIZE = 200;
const MAX_FILES_IN_MESSAGE = 10;
/** The error codes after which the same request may still succeed. */
const RETRYABLE_CODES =
  /auth|token|account_inactive|missing_scope|internal_error|fatal_error|service_unavailable|request_timeout|rate_?limited/;
const ADVICE_BY_CODE: [RegExp, string][] = [
  [/auth|token/, " Connect it again with valid tokens."],
  [/^not_in_channel$/, " Invite the app to the channel."],
  [/^missing_scope$/, " Give the app the scopes in Superagent's manifest, and install it again."],
];

export const SLACK_LOGGER: slack.Logger = {
  ...SILENT_LOGGER,
  setLevel: () => undefined,
  setName: () => undefined,
  getLevel: () => slack.LogLevel.ERROR,
};

const text = z.string().optional();
/** A list of an unexpected shape is dropped, so that the rest of its message can still be read. */
const lenientList = <T>(item: z.ZodType<T>): z.ZodType<T[] | undefined> => z.array(item).optional().catch(undefined);

const SlackFile = z.object({ name: text, size: z.number().optional(), mimetype: text, url_private: text });

export const SlackMessage = z.object({
  /** Both the message's id and its time in seconds. */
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
  blocks: lenientList(z.object({ block_id: text })),
  attachments: lenientList(z.object({ text, fallback: text })),
  files: lenientList(SlackFile),
});
export type SlackMessage = z.infer<typeof SlackMessage>;

const SlackPage = z.object({ response_metadata: z.object({ next_cursor: text }).optional() });
const MessagesPage = SlackPage.extend({ messages: z.array(SlackMessage) });
const ConversationsPage = SlackPage.extend({ channels: z.array(z.object({ id: z.string(), name: text })) });
const UploadTarget = z.object({ upload_url: z.string(), file_id: z.string() });
const Account = z.object({
  user_id: z.string(),
  bot_id: text,
  team_id: z.string(),
  team: z.string(),
  user: z.string(),
});

/** Slack's Web API, with the SDK's own retries turned off. */
export class SlackApi {
  readonly clientOptions: slack.WebClientOptions;
  private readonly web: slack.WebClient;
  /** Slack has a separate rate limit for each method. */
  private readonly limiters = new Map<string, RateLimiter>();

  constructor(
    private readonly settings: SlackSettings,
    private readonly deps: ChannelDeps,
  ) {
    const noRetries = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
    this.clientOptions = { ...noRetries, slackApiUrl: settings.url, timeout: CHANNEL_TIMEOUT_MS };
    this.web = new slack.WebClient(settings.botToken, { ...this.clientOptions, logger: SLACK_LOGGER });
  }

  getAccount(): Promise<z.infer<typeof Account>> {
    return this.call("auth.test", Account, () => this.web.auth.test());
  }

  /** The app token needs its own client: Slack takes it only in a header, and a `token` argument also goes in the body. */
  async checkAppToken(): Promise<void> {
    const client = new slack.WebClient(this.settings.appToken, { ...this.clientOptions, logger: SLACK_LOGGER });
    await this.call("apps.connections.open", z.object({ url: z.string() }), () => client.apps.connections.open());
  }

  async postMessage(message: slack.ChatPostMessageArguments): Promise<void> {
    await this.getLimiter("chat.postMessage").run(() => this.web.chat.postMessage(message), { isWrite: true });
  }

  /** Returns the ids of the files, which nobody sees until `shareFiles`. */
  async uploadPictures(pictures: OutgoingPicture[]): Promise<string[]> {
    const ids: string[] = [];
    for (const { name, bytes } of pictures.slice(0, MAX_FILES_IN_MESSAGE)) {
      const { upload_url, file_id } = await this.call("files.getUploadURLExternal", UploadTarget, () =>
        this.web.files.getUploadURLExternal({ filename: name, length: bytes.length }),
      );
      const signal = AbortSignal.timeout(CHANNEL_TIMEOUT_MS);
      const response = await fetch(upload_url, { method: "POST", body: new Uint8Array(bytes), signal });
      await response.body?.cancel();
      if (!response.ok) throw errors.httpStatusError("Slack", response.status);
      ids.push(file_id);
    }
    return ids;
  }

  /** Posts a message that has uploaded files. */
  async shareFiles(message: slack.FilesCompleteUploadExternalArguments): Promise<void> {
    const share = (): Promise<unknown> => this.web.files.completeUploadExternal(message);
    await this.getLimiter("chat.postMessage").run(share, { isWrite: true });
  }

  /** Lists the channels, or the direct conversations, that the app is in. */
  async listConversations(types: "im" | "public_channel,private_channel"): Promise<{ id: string; name?: string }[]> {
    const pages = await this.readPages("users.conversations", ConversationsPage, (paging) =>
      this.web.users.conversations({ types, exclude_archived: true, ...paging }),
    );
    return pages.flatMap(({ channels }) => channels);
  }

  /** Returns all messages since that time, newest first, and then any older ones that are on the last page. */
  async listHistory(channel: string, sinceSeconds: number): Promise<SlackMessage[]> {
    const pages = await this.readPages(
      "conversations.history",
      MessagesPage,
      (paging) => this.web.conversations.history({ channel, ...paging }),
      ({ messages }) => Number(messages.at(-1)?.ts) <= sinceSeconds,
    );
    return pages.flatMap(({ messages }) => messages);
  }

  async listReplies(channel: string, ts: string, oldest?: string): Promise<SlackMessage[]> {
    const pages = await this.readPages("conversations.replies", MessagesPage, (paging) =>
      this.web.conversations.replies({ channel, ts, oldest, ...paging }),
    );
    return pages.flatMap(({ messages }) => messages);
  }

  /** Skips a file that is too large, or is not on Slack's own hosts, since the request carries the token. */
  async downloadFile(file: z.infer<typeof SlackFile>): Promise<Upload | undefined> {
    const { name = "file", size = 0, mimetype, url_private: url } = file;
    const origins = ["https://files.slack.com", new URL(this.settings.url).origin];
    if (!url || size > MAX_PICTURE_BYTES || !origins.includes(new URL(url).origin)) return undefined;
    return this.getLimiter("files").run(async () => {
      const headers = { authorization: `Bearer ${this.settings.botToken}` };
      const signal = AbortSignal.timeout(CHANNEL_TIMEOUT_MS);
      const response = await fetch(url, { headers, redirect: "manual", signal });
      const base64 = Buffer.from(await response.arrayBuffer()).toString("base64");
      // Slack answers with its sign-in page if the token may not read files.
      const isSignIn = response.headers.get("content-type")?.includes("html") && !mimetype?.includes("html");
      return response.ok && !isSignIn ? { name, base64 } : undefined;
    });
  }

  private getLimiter(method: string): RateLimiter {
    const { limiters, deps, settings } = this;
    const limiter = limiters.get(method) ?? new RateLimiter(deps, (error) => fromSlackError(error, settings.url));
    limiters.set(method, limiter);
    return limiter;
  }

  private async call<T>(method: string, schema: z.ZodType<T>, request: () => Promise<unknown>): Promise<T> {
    return errors.parseServiceResponse("Slack", schema, await this.getLimiter(method).run(request));
  }

  /** Waits out a rate limit and continues, because a catch-up that started over would stop at the same page each time. */
  private async readPages<P extends z.infer<typeof SlackPage>>(
    method: string,
    schema: z.ZodType<P>,
    request: (paging: { cursor?: string; limit: number }) => Promise<unknown>,
    stopAt?: (page: P) => boolean,
  ): Promise<P[]> {
    const pages: P[] = [];
    for (;;) {
      try {
        const cursor = pages.at(-1)?.response_metadata?.next_cursor;
        const page = await this.call(method, schema, () => request({ cursor, limit: PAGE_SIZE }));
        pages.push(page);
        if (!page.response_metadata?.next_cursor || stopAt?.(page)) return pages;
      } catch (error) {
        const { retryAfterMs } = getRetryOutlook(error);
        if (!retryAfterMs) throw error;
        await this.deps.clock.sleep(retryAfterMs, this.deps.signal);
        this.deps.signal.throwIfAborted();
      }
    }
  }
}

export function fromSlackError(error: unknown, url: string): ChannelError {
  if (error instanceof slack.WebAPIRateLimitedError) return errors.rateLimitedError("Slack", error.retryAfter);
  if (error instanceof slack.WebAPIHTTPError) return errors.httpStatusError("Slack", error.statusCode);
  const cause = error instanceof slack.WebAPIRequestError ? error.original : error;
  // The SDK throws a TypeError of its own if the JSON is not an object. A TypeError from `fetch` has a cause.
  if (cause instanceof TypeError && !cause.cause) return errors.unexpectedResponseError("Slack");
  if (!(error instanceof slack.WebAPIPlatformError)) return errors.serviceUnreachableError("Slack", cause, url);
  const code: unknown = error.data.error;
  // If the body is not JSON, the SDK reports the whole body as the error code.
  if (typeof code !== "string" || !/^[a-z][a-z\d_]+$/.test(code)) return errors.unexpectedResponseError("Slack");
  const [, advice = ""] = ADVICE_BY_CODE.find(([pattern]) => pattern.test(code)) ?? [];
  return new ChannelError(`Slack answered ${code}.${advice}`, { final: !RETRYABLE_CODES.test(code) });
}
