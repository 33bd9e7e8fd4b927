import { setTimeout } from "node:timers/promises";
import type { Locator, Page } from "playwright-core";
import { type BrowserStep, MAX_WAIT_SECONDS } from "../../../domain/browser/step";
import { MAX_JPEG_LENGTH } from "../../../domain/browser/visit";
import { formatCount, truncateMiddle } from "../../../lib/text";
import type { BrowserTimeouts } from "../protocol";
import { findElements } from "./elements";
import type { PageLog } from "./page-log";
import { describePlaywrightError, StepError } from "./step-error";

const POLL_MS = 50;
/** A page has settled once it has made no request for this long. */
const QUIET_MS = 300;
/** Building the accessibility tree of a larger page takes so long that the page would seem to hang. */
const MAX_TREE_ELEMENTS = 10_000;
const MAX_TEXT_LENGTH = 100_000;
const JPEG_QUALITIES = [70, 30, 10];

/** Acts on one page, and reads it. */
export class BrowserTab {
  hasCrashed = false;

  constructor(
    readonly page: Page,
    private readonly log: PageLog,
    private readonly timeouts: BrowserTimeouts,
  ) {
    page.on("crash", () => (this.hasCrashed = true));
  }

  async open(url: URL): Promise<void> {
    try {
      await this.page.goto(url.href, { waitUntil: "commit", timeout: this.timeouts.loadMs });
    } catch (error) {
      await this.stopNavigation();
      const cause = describePlaywrightError(error);
      if (!cause.startsWith("Download is starting")) throw new StepError("address", cause);
    }
  }

  async click(target: string): Promise<void> {
    // `settle` waits for the next page, and gives it longer.
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Playwright plans to make this the default.
    await (await this.pick(target, false)).click({ noWaitAfter: true, timeout: this.timeouts.hangMs });
  }

  async type(text: string, target: string | undefined): Promise<void> {
    if (target === undefined) return this.unlessHung(this.page.keyboard.type(text));
    const field = await this.pick(target, true);
    await ((await field.and(this.page.locator("select")).count()) > 0 ? field.selectOption(text) : field.fill(text));
  }

  async wait(subject: NonNullable<BrowserStep["wait"]>): Promise<void> {
    if (typeof subject === "number") return setTimeout(subject * 1000);
    const element = findElements(this.page, subject).first();
    await this.waitForElement(element, subject, MAX_WAIT_SECONDS * 1000);
    await element.scrollIntoViewIfNeeded();
  }

  async expect(target: string, isVisible: boolean): Promise<void> {
    const element = findElements(this.page, target).first();
    // What must be absent may only be late.
    if (!isVisible) await this.waitForOwnServer();
    if (!(await this.reaches(element, isVisible ? "attached" : "detached", this.timeouts.elementMs)))
      throw new StepError("expectation", `${target} is ${isVisible ? "not" : "still"} on the page.`);
  }

  /** Waits for the page's code, and then briefly for its data, since some pages never stop asking for more. */
  async settle(sinceMs: number): Promise<void> {
    const { log, page, timeouts } = this;
    const startMs = performance.now();
    const msSince = (time: number): number => performance.now() - Math.max(startMs, time);
    while (!page.isClosed()) {
      await setTimeout(POLL_MS);
      await this.requireAnswer();
      const pending = log.listPending(sinceMs);
      if (pending.length === 0 && msSince(log.lastRequestMs) >= QUIET_MS) return;
      const hasCode = !pending.some(({ isCode }) => isCode) && msSince(log.lastCodeRequestMs) >= timeouts.elementMs;
      if (!hasCode && msSince(startMs) < timeouts.loadMs) continue;
      await this.stopNavigation();
      for (const { url } of pending) log.add("notices", `Still loading: ${url}`);
      return;
    }
  }

  /** Throws if the page has hung. While a navigation waits for its server, the browser passes no question on. */
  async requireAnswer(): Promise<void> {
    if (this.log.findNavigation(this.page)) return;
    await this.unlessHung(this.page.evaluate("0").catch(() => undefined)).catch((error: unknown) => {
      if (!this.log.findNavigation(this.page)) throw error;
    });
  }

  async readText(): Promise<string> {
    const count = Number(await this.unlessHung(this.page.evaluate(`document.querySelectorAll("*").length`)));
    if (count <= MAX_TREE_ELEMENTS)
      return truncateMiddle(await this.page.ariaSnapshot({ timeout: this.timeouts.hangMs }), MAX_TEXT_LENGTH);
    this.log.add("notices", `The page has ${formatCount(count, "element")}, so only the start of its text is given.`);
    const text = this.page.evaluate(`document.documentElement.innerText.slice(0, ${MAX_TEXT_LENGTH})`);
    return String(await this.unlessHung(text)).slice(0, MAX_TEXT_LENGTH);
  }

  async takePicture(isJpeg: boolean): Promise<string> {
    const options = { animations: "disabled", timeout: this.timeouts.hangMs } as const;
    if (!isJpeg) return (await this.page.screenshot(options)).toString("base64");
    for (const quality of JPEG_QUALITIES) {
      const picture = (await this.page.screenshot({ ...options, type: "jpeg", quality })).toString("base64");
      if (picture.length <= MAX_JPEG_LENGTH) return picture;
    }
    throw new Error("It is too large. Use a smaller window.");
  }

  /** Bounds a call for which Playwright has no timeout. */
  unlessHung<T>(work: Promise<T>): Promise<T> {
    const { hangMs } = this.timeouts;
    const timer = new AbortController();
    const hung = setTimeout(hangMs, undefined, { signal: timer.signal }).then(() => {
      throw new StepError("browser", `The page answered nothing for ${hangMs / 1000} s. Look for an endless loop.`);
    });
    return Promise.race([work, hung]).finally(() => timer.abort());
  }

  /** An element whose whole text matches is preferred, so that "Save" does not pick "Save as". */
  private async pick(target: string, isField: boolean): Promise<Locator> {
    const matches = findElements(this.page, target, { isField });
    await this.waitForElement(matches.first(), target, this.timeouts.elementMs);
    for (const elements of [findElements(this.page, target, { isField, isWhole: true }), matches]) {
      const count = await this.unlessHung(elements.count());
      if (count > 1) this.log.add("notices", `${count} elements match ${target}, and the first was used.`);
      if (count > 0) return elements.first();
    }
    return matches.first();
  }

  private async waitForElement(element: Locator, target: string, timeout: number): Promise<void> {
    if (!(await this.reaches(element, "attached", timeout)))
      throw new StepError("element", `Nothing visible matches ${target}.`);
  }

  /** Gives the element a second chance if the site's server was still at work, as when it compiles a route. */
  private async reaches(element: Locator, state: "attached" | "detached", waitMs: number): Promise<boolean> {
    const wait = (timeout: number): Promise<boolean> =>
      element.waitFor({ state, timeout }).then(
        () => true,
        (error: unknown) => (isTimeout(error) ? false : Promise.reject(error as Error)),
      );
    const startMs = performance.now();
    if (await wait(waitMs)) return true;
    return ((await this.waitForOwnServer()) || this.log.lastRequestMs > startMs) && wait(this.timeouts.elementMs);
  }

  /** Waits for the requests that the site's server has yet to answer, but not for later ones. Returns false if none. */
  private async waitForOwnServer(): Promise<boolean> {
    const nowMs = performance.now();
    const isOwn = (url: string): boolean => new URL(url).hostname === new URL(this.page.url()).hostname;
    const hasPending = (): boolean =>
      this.log
        .listPending(performance.now() - this.timeouts.loadMs)
        .some(({ url, startMs }) => startMs <= nowMs && isOwn(url));
    if (!hasPending()) return false;
    while (hasPending()) await setTimeout(POLL_MS);
    await this.settle(nowMs);
    return true;
  }

  /** Throws if the page is still waiting for a server, and leaves it where it was. */
  private async stopNavigation(): Promise<void> {
    const url = this.log.findNavigation(this.page);
    if (url === undefined) return;
    const session = await this.page.context().newCDPSession(this.page);
    await this.unlessHung(session.send("Page.stopLoading"));
    throw new StepError("address", `${url} did not answer within ${this.timeouts.loadMs / 1000} s.`);
  }
}

function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === "TimeoutError";
}
