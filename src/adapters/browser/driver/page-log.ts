import type { BrowserContext, Page, Request } from "playwright-core";
import type { PageReport } from "../../../domain/browser/visit";
import { toOneLine } from "../../../lib/text";

const MAX_LINES = 20;
const MAX_LINE_LENGTH = 400;
/** A page cannot be shown before these have arrived. */
const CODE_RESOURCES = ["document", "script", "stylesheet"];

type LogLists = Pick<PageReport, "consoleErrors" | "failedRequests" | "notices">;

/** Records what a browser's pages do between two reports, and answers what would otherwise wait for a person. */
export class PageLog {
  /** When a request last began or ended, and when one for a page's code last did. */
  lastRequestMs = 0;
  lastCodeRequestMs = 0;
  private readonly pending = new Map<Request, { page: Page | undefined; startMs: number }>();
  private readonly statuses = new WeakMap<Page, number>();
  private lists = createEmptyLists();

  constructor(context: BrowserContext) {
    context.on("request", (request) => {
      this.pending.set(request, { page: findNavigatingPage(request), startMs: performance.now() });
      this.noteActivity(request);
    });
    context.on("response", (response) => {
      const request = response.request();
      const [entry, status] = [this.pending.get(request), response.status()];
      if (entry?.page) this.statuses.set(entry.page, status);
      if (entry) entry.page = undefined;
      if (status >= 400) this.addFailedRequest(request, `HTTP ${status}`);
    });
    context.on("requestfinished", (request) => this.endRequest(request));
    context.on("requestfailed", (request) => {
      const cause = request.failure()?.errorText ?? "";
      if (cause !== "net::ERR_ABORTED") this.addFailedRequest(request, cause);
      this.endRequest(request);
    });
    context.on("console", (message) => {
      // The failed requests have these, with their addresses.
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        this.add("consoleErrors", message.text());
    });
    context.on("weberror", (event) => {
      const { name, message, stack = "" } = event.error();
      this.add("consoleErrors", `Uncaught ${name}: ${message} ${/^\s+at .*/m.exec(stack)?.[0] ?? ""}`);
    });
    context.on("dialog", (dialog) => {
      this.add("notices", `A dialog was accepted (${dialog.type()}): ${dialog.message()}`);
      dialog.accept(dialog.defaultValue()).catch(() => undefined);
    });
  }

  add(list: keyof LogLists, text: string): void {
    const [lines, line] = [this.lists[list], toOneLine(text, MAX_LINE_LENGTH)];
    if (lines.length <= MAX_LINES && !lines.includes(line)) lines.push(lines.length < MAX_LINES ? line : "And more.");
  }

  take(): LogLists {
    const { lists } = this;
    this.lists = createEmptyLists();
    return lists;
  }

  getStatus(page: Page): number | undefined {
    return this.statuses.get(page);
  }

  /** Returns the address that the page is going to, while its server has not begun to answer. */
  findNavigation(page: Page): string | undefined {
    return [...this.pending].find(([, entry]) => entry.page === page)?.[0].url();
  }

  /** Lists the requests that began after this time, and have not ended. A stream of events never ends, and is left out. */
  listPending(sinceMs: number): { url: string; startMs: number; isCode: boolean }[] {
    return [...this.pending]
      .filter(([request, { startMs }]) => startMs >= sinceMs && request.resourceType() !== "eventsource")
      .map(([request, { startMs }]) => ({
        url: request.url(),
        startMs,
        isCode: CODE_RESOURCES.includes(request.resourceType()),
      }));
  }

  private endRequest(request: Request): void {
    this.pending.delete(request);
    this.noteActivity(request);
  }

  private noteActivity(request: Request): void {
    this.lastRequestMs = performance.now();
    if (CODE_RESOURCES.includes(request.resourceType())) this.lastCodeRequestMs = this.lastRequestMs;
  }

  private addFailedRequest(request: Request, cause: string): void {
    this.add("failedRequests", `${cause}: ${request.method()} ${request.url()}`);
  }
}

function createEmptyLists(): LogLists {
  return { consoleErrors: [], failedRequests: [], notices: [] };
}

function findNavigatingPage(request: Request): Page | undefined {
  try {
    return request.isNavigationRequest() && !request.frame().parentFrame() ? request.frame().page() : undefined;
  } catch {
    // A popup's first request comes before its frame exists.
    return undefined;
  }
}
