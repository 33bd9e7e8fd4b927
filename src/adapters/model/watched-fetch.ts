import { subscribe, unsubscribe } from "node:diagnostics_channel";

/** An SDK's own timeout is set beyond any call, because the idle timeout ends a call that is silent. */
export const SDK_TIMEOUT_MS = 2 ** 31 - 1;

const USER_AGENT = "superagent";
const REQUEST_CREATED = "undici:request:create";

/** Makes one call's HTTP requests, and watches the responses for silence and for a web page in place of an API. */
export class WatchedFetch {
  /** The response, if it is a web page. */
  webPage: Response | undefined;
  private readonly silence = new AbortController();
  /** Aborts when no byte has come for the idle time. */
  readonly idle = this.silence.signal;
  private readonly timer: NodeJS.Timeout;

  constructor(idleTimeoutMs: number) {
    this.timer = setTimeout(() => this.silence.abort(), idleTimeoutMs);
    subscribe(REQUEST_CREATED, this.liftTimeouts);
  }

  /** An SDK's own headers take its maker's credentials from the environment, which must not reach another server. */
  readonly fetchWith =
    (headers: Record<string, string>): typeof fetch =>
    async (url, init) => {
      const allHeaders = { "content-type": "application/json", "user-agent": USER_AGENT, ...headers };
      // On a redirect to another origin, fetch drops `authorization` but would pass on a key in any other header.
      const redirect = Object.keys(headers).every((name) => name === "authorization") ? "follow" : "manual";
      const response = await fetch(url, { ...init, headers: allHeaders, redirect });
      if (response.headers.get("content-type")?.startsWith("text/html")) this.webPage = response;
      // A queued request gets keep-alive comments, which show only in the raw bytes and not in an SDK's iterator.
      const watcher = new TransformStream<Uint8Array, Uint8Array>({
        transform: (bytes, controller): void => {
          this.timer.refresh();
          // Some servers label a proper stream as HTML.
          if (this.webPage && /^(data|event):/m.test(Buffer.from(bytes).toString())) this.webPage = undefined;
          controller.enqueue(bytes);
        },
      });
      return new Response(response.body?.pipeThrough(watcher), response);
    };

  close(): void {
    clearTimeout(this.timer);
    unsubscribe(REQUEST_CREATED, this.liftTimeouts);
  }

  /**
   * undici, which is behind `fetch`, ends a request after 300 s of silence, whatever our idle timeout is. A dispatcher
   * of our own cannot prevent that, because VS Code replaces it with one that has its proxy and certificates. So the
   * limits are lifted on the request itself, which leaves any dispatcher in place.
   */
  private readonly liftTimeouts = (message: unknown): void => {
    const { request } = message as { request: { method: string; headers: string | string[] } };
    // A Worker's request for a web page has the same user agent, and keeps its limits.
    if (request.method === "POST" && request.headers.includes(USER_AGENT))
      Object.assign(request, { headersTimeout: 0, bodyTimeout: 0 });
  };
}
