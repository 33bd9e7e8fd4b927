import type { BrowserContext, Page } from "playwright-core";
import { type BrowserStep, parseWindowSize } from "../../../domain/browser/step";
import { createFailedReport, type PageReport, type PageVisit, type StepFailure } from "../../../domain/browser/visit";
import { toOneLine } from "../../../lib/text";
import type { BrowserLaunch } from "../protocol";
import { resolveAddress, waitForServer } from "./address";
import { launchBrowser } from "./launch";
import { PageLog } from "./page-log";
import { describePlaywrightError, StepError } from "./step-error";
import { BrowserTab } from "./tab";

const MAX_TABS = 4;
const MAX_ADDRESS_LENGTH = 500;

/** Carries out visits in one browser, whose page stays open between them. */
export class PageDriver {
  private open: OpenBrowser | undefined;

  constructor(private readonly launch: BrowserLaunch) {}

  async visit(visit: PageVisit): Promise<PageReport> {
    if (visit.fresh) await this.close();
    this.open ??= new OpenBrowser(await launchBrowser(this.launch), this.launch);
    return this.open.visit(visit);
  }

  async close(): Promise<void> {
    await this.open?.context.browser()?.close();
    this.open = undefined;
  }
}

class OpenBrowser {
  readonly context: BrowserContext;
  private readonly log: PageLog;
  /** The first tab, and then the popups. Steps act on the last that is open. */
  private tabs: BrowserTab[] = [];
  /** The origin of the last address that a step has opened. */
  private site: string | undefined;

  constructor(
    page: Page,
    private readonly launch: BrowserLaunch,
  ) {
    this.context = page.context().on("page", (popup) => this.addTab(popup));
    this.log = new PageLog(this.context);
    this.addTab(page);
  }

  async visit(visit: PageVisit): Promise<PageReport> {
    let step = 0;
    try {
      let failure: StepFailure | undefined;
      for (const [index, fields] of visit.steps.entries()) {
        step = index;
        failure = await this.runStep(fields, visit).catch((error: unknown) => this.explain(error, index));
        if (failure) break;
      }
      return { ...(await this.readPage(visit)), ...this.log.take(), failure };
    } catch (error) {
      const message = this.hasCrashed() ? "The browser crashed." : describePlaywrightError(error);
      return { ...createFailedReport({ step, kind: "browser", message }), ...this.log.take() };
    }
  }

  private get tab(): BrowserTab {
    const tab = this.tabs.at(-1);
    if (!tab) throw new StepError("browser", "The page has closed itself.");
    return tab;
  }

  private async runStep(step: BrowserStep, visit: PageVisit): Promise<undefined> {
    const { size, url, click, type, into, press, wait, expect, absent } = step;
    const act = async (action: (tab: BrowserTab) => Promise<void>): Promise<void> => {
      const [startMs, tab] = [performance.now(), this.tab];
      // A click may close its own popup before the browser has confirmed it.
      await action(tab).catch((error: unknown) => {
        if (!tab.page.isClosed()) throw error;
      });
      await tab.settle(startMs);
      if (this.tab !== tab) await this.tab.settle(startMs);
    };
    if (url !== undefined) for (const popup of this.tabs.slice(1)) await popup.unlessHung(popup.page.close());
    if (size) await act((tab) => tab.unlessHung(tab.page.setViewportSize(parseWindowSize(size))));
    if (url !== undefined) {
      const address = resolveAddress(url, visit.origin ?? this.site);
      await waitForServer(address, visit.serverWaitMs ?? 0);
      this.site = address.origin;
      await act((tab) => tab.open(address));
    }
    if (click !== undefined) await act((tab) => tab.click(click));
    if (type !== undefined) await act((tab) => tab.type(type, into));
    if (press !== undefined) await act((tab) => tab.unlessHung(tab.page.keyboard.press(press)));
    if (wait !== undefined) await act((tab) => tab.wait(wait));
    if (expect !== undefined) await this.tab.expect(expect, true);
    if (absent !== undefined) await this.tab.expect(absent, false);
  }

  /** Rethrows if the browser is at fault, as when an element was not found because the page had hung. */
  private async explain(error: unknown, step: number): Promise<StepFailure> {
    const kind = error instanceof StepError ? error.kind : "element";
    if (kind === "browser" || this.hasCrashed()) throw error;
    await this.tab.settle(performance.now());
    return { step, kind, message: describePlaywrightError(error) };
  }

  private async readPage(
    visit: PageVisit,
    mayRetry = true,
  ): Promise<Omit<PageReport, keyof ReturnType<PageLog["take"]>>> {
    const { tab, log } = this;
    try {
      const text = await tab.readText();
      const title = toOneLine(await tab.unlessHung(tab.page.title()), MAX_ADDRESS_LENGTH);
      const picture = visit.picture ? await this.takePicture(visit.jpeg ?? false) : undefined;
      return {
        url: toOneLine(tab.page.url(), MAX_ADDRESS_LENGTH),
        title,
        status: log.getStatus(tab.page),
        text,
        picture,
      };
    } catch (error) {
      // A development server reloads the page whenever a file changes.
      if (!mayRetry || error instanceof StepError || this.hasCrashed()) throw error;
      await this.tab.settle(performance.now());
      return this.readPage(visit, false);
    }
  }

  private takePicture(isJpeg: boolean): Promise<string | undefined> {
    return this.tab.takePicture(isJpeg).catch((error: unknown) => {
      this.log.add("notices", `No picture could be taken: ${describePlaywrightError(error)}`);
      return undefined;
    });
  }

  private hasCrashed(): boolean {
    return !this.context.browser()?.isConnected() || this.tabs.some(({ hasCrashed }) => hasCrashed);
  }

  private addTab(page: Page): void {
    if (this.tabs.length === MAX_TABS) {
      this.log.add("notices", "The page opened too many popups, and the last were closed.");
      return void page.close().catch(() => undefined);
    }
    if (this.tabs.length > 0)
      this.log.add("notices", "A popup opened. It is shown until it closes, or a url is opened.");
    this.tabs.push(new BrowserTab(page, this.log, this.launch.timeouts));
    page.on("download", (file) => this.log.add("notices", `A download was not saved: ${file.suggestedFilename()}`));
    page.on("filechooser", () => this.log.add("notices", "The page asked for a file, and got none."));
    page.on("close", () => (this.tabs = this.tabs.filter((tab) => tab.page !== page)));
  }
}
