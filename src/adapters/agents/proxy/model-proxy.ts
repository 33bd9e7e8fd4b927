import type { IncomingMessage, ServerResponse } from "node:http";
import { getErrorMessage } from "../../../lib/errors";
import { maskSecrets } from "../../../lib/redaction";
import type { ModelEndpoint } from "../../model/endpoint";
import { toModelError } from "../../model/errors";
import { WatchedFetch } from "../../model/watched-fetch";
import type { WireFormat } from "../../model/wire-format";
import type { AgentContext } from "../program";
import { PROXIED_FORMATS, type ProxiedFormat } from "./formats";
import { CallRefusal, type ProxiedCall, readCall } from "./read-call";
import { UsageCounter } from "./usage-counter";

/** Further calls wait for their turn, so that a budget is overrun by this many calls at most. */
const MAX_PARALLEL_CALLS = 4;
const PASSED_REPLY_HEADERS = /^(content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|x-codex-[\w-]+)$/;
/** With these statuses a provider may refuse only one model, such as the one that an agent asks for a title. */
const ONE_MODEL_STATUSES = [400, 403, 404];

/** Where an agent's model calls go. With no `model`, the agent uses its own default. */
export interface ModelAccess extends Omit<ModelEndpoint, "models"> {
  api: WireFormat["name"];
  model: string | undefined;
}

/**
 * Passes an agent's model calls to the provider, with the real key in place of the made-up one, and meters them. The
 * agent's commands can call it too, so no request is trusted.
 */
export class ModelProxy {
  private readonly format: ProxiedFormat;
  private readonly calls = new Set<Promise<void>>();
  private readonly closing = new AbortController();

  constructor(
    private readonly access: ModelAccess,
    private readonly context: AgentContext,
  ) {
    this.format = PROXIED_FORMATS[access.api];
  }

  readonly handle = (request: IncomingMessage, response: ServerResponse): void => {
    const hangUp = new AbortController();
    response.once("close", () => hangUp.abort());
    void this.serveInTurn(request, response, AbortSignal.any([hangUp.signal, this.closing.signal]));
  };

  /** Ends the calls in flight, and resolves once they are metered. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.calls);
  }

  private async serveInTurn(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    while (this.calls.size >= MAX_PARALLEL_CALLS) await Promise.race(this.calls);
    if (signal.aborted) return void response.destroy();
    // A request whose body never ends would otherwise keep `close` waiting.
    signal.addEventListener("abort", () => request.complete || request.destroy());
    const call = this.serve(request, response, signal)
      .catch((error: unknown) => this.refuse(response, error))
      .finally(() => this.calls.delete(call));
    this.calls.add(call);
  }

  private async serve(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { authorization, "x-api-key": anthropicKey, "x-goog-api-key": googleKey } = request.headers;
    if (![authorization?.replace(/^Bearer /, ""), anthropicKey, googleKey].includes(this.context.key))
      throw new CallRefusal(401, "Use the key that Superagent gave to the agent.");
    const call = await readCall(request, this.format);
    if (!(await this.context.meter.mayCall())) throw new CallRefusal(402, "The budget is used up.");
    signal.throwIfAborted();
    const watched = new WatchedFetch(this.access.idleTimeoutMs);
    // A reply that is not streamed shows its cost only at its end, so it is read even if its caller has left.
    const end = AbortSignal.any([call.isStreamed ? signal : this.closing.signal, watched.idle]);
    await this.forward(call, response, watched, end).finally(() => watched.close());
    response.end();
  }

  private async forward(
    call: ProxiedCall,
    response: ServerResponse,
    watched: WatchedFetch,
    signal: AbortSignal,
  ): Promise<void> {
    const { format, access } = this;
    const counter = new UsageCounter(call, format);
    // With a header besides `authorization`, no redirect is followed.
    const headers = { accept: "*/*", ...format.buildHeaders(access.baseUrl, access.apiKey), ...call.headers };
    const request = { method: "POST", body: JSON.stringify(call.body), signal };
    let reply: Response;
    try {
      reply = await watched.fetchWith(headers)(format.toUrl(access.baseUrl, call.path), request);
    } catch (error) {
      // The provider may go on with a call that its caller has left, and bill it.
      if (signal.aborted) await this.meter(call, counter, false);
      throw new CallRefusal(502, this.explain(call, error));
    }
    if (!reply.ok) return this.relayError(call, reply, response);
    let isWhole = false;
    try {
      await this.relayReply(reply, response, counter);
      isWhole = true;
    } finally {
      await this.meter(call, counter, isWhole);
    }
  }

  private async relayReply(reply: Response, response: ServerResponse, counter: UsageCounter): Promise<void> {
    response.writeHead(reply.status, pickReplyHeaders(reply));
    if (!reply.body || reply.headers.get("content-type")?.includes("json")) {
      const json = await reply.text();
      counter.add(json);
      return void response.write(this.mask(json));
    }
    response.flushHeaders();
    for await (const line of readLines(reply.body)) {
      if (line.startsWith("data:")) counter.add(line.slice("data:".length));
      response.write(`${this.mask(line)}\n`);
    }
  }

  private async relayError(call: ProxiedCall, reply: Response, response: ServerResponse): Promise<void> {
    const { status } = reply;
    const text = this.mask(await reply.text());
    const explanation = this.explain(call, new Error(text), status);
    // A provider that rejects a key may quote a part of it.
    if (status === 401) throw new CallRefusal(status, "The provider rejected the API key.");
    if (status < 400) throw new CallRefusal(502, explanation);
    response.writeHead(status, pickReplyHeaders(reply)).write(text);
  }

  /** Puts a failure into words. If only a person can cure it, the ticket fails at once, since an agent would retry. */
  private explain({ model }: ProxiedCall, error: unknown, status?: number): string {
    const code = /"code": ?"(\w+)"/.exec(getErrorMessage(error))?.[1];
    const failure = { error, model, status, code, isConnectionError: status === undefined, isTimeout: false };
    const { kind, message } = toModelError(failure, this.access);
    const isSideCall = model !== this.access.model && ONE_MODEL_STATUSES.includes(status ?? 0);
    if (kind === "setup" && !isSideCall) this.context.fail(`${message} Then resume the ticket.`);
    return message;
  }

  private async meter(call: ProxiedCall, counter: UsageCounter, isWhole: boolean): Promise<void> {
    if (call.isFree) return;
    try {
      await this.context.meter.record({ model: call.model, spend: await counter.price(this.access, isWhole) });
    } catch (error) {
      // No budget would hold if calls went on without a record.
      this.closing.abort();
      this.context.fail(`The cost of a model call could not be recorded: ${getErrorMessage(error)}`);
    }
  }

  /** The SDKs of all formats can read an error of this shape. */
  private refuse(response: ServerResponse, error: unknown): void {
    // The agent must see that a reply broke off, and not take it for a whole one.
    if (response.headersSent) return void response.destroy();
    const code = error instanceof CallRefusal ? error.status : 502;
    const message = this.mask(getErrorMessage(error));
    const type = code < 500 ? "invalid_request_error" : "api_error";
    response.writeHead(code, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "error", error: { type, code, message } }));
  }

  private mask(text: string): string {
    return maskSecrets(text, [this.access.apiKey ?? ""]);
  }
}

/** Newer versions of Node's readline also break lines at U+2028, which a model's text may hold. */
async function* readLines(body: NonNullable<Response["body"]>): AsyncGenerator<string> {
  let rest = "";
  for await (const text of body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
  if (rest) yield rest;
}

function pickReplyHeaders({ headers }: Response): Record<string, string> {
  return Object.fromEntries([...headers].filter(([name]) => PASSED_REPLY_HEADERS.test(name)));
}
