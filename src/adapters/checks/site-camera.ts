import type { BrowserStep } from "../../domain/browser/step";
import { createFailedReport, type PageReport } from "../../domain/browser/visit";
import type { Site } from "../../domain/verification/site";
import type { SavePicture } from "../../ports/blob-store";
import type { SiteCamera } from "../../ports/site-camera";
import { DrivenBrowser } from "../browser/driven-browser";
import { findBrowser } from "../browser/find-browser";
import { SiteError } from "../site/start-site";
import { comparePictures } from "./compare-pictures";
import type { CheckContext } from "./context";
import type { ScratchRunner, ScratchSite } from "./scratch-runner";

interface SiteCameraOptions {
  ticket: string;
  site: Site | undefined;
  scratch: ScratchRunner;
  savePicture: SavePicture;
  signal: AbortSignal;
}

export function createSiteCamera(context: CheckContext, options: SiteCameraOptions): SiteCamera {
  const { ticket, site, scratch, savePicture, signal } = options;

  async function visitPages({ url, environment }: ScratchSite, pages: BrowserStep[][]): Promise<PageReport[]> {
    const browser = new DrivenBrowser(ticket, environment, context);
    const { origin } = new URL(url);
    const reports: PageReport[] = [];
    try {
      // A development server builds on the first request, and may log errors and reload the page while it does.
      await browser.visit({ origin, steps: pages[0]?.slice(0, 1) ?? [] }, signal);
      for (const steps of pages)
        reports.push(await browser.visit({ origin, steps, fresh: true, picture: true }, signal));
      return reports;
    } finally {
      browser.close();
    }
  }

  return {
    async visit(tree, pages): Promise<PageReport[]> {
      const failAll = (kind: "address" | "browser", message: string): PageReport[] =>
        pages.map(() => createFailedReport({ step: 0, kind, message }));
      const browser = findBrowser(context.settings().browserPath);
      if ("whyNone" in browser) return failAll("browser", browser.whyNone);
      if (!site) return failAll("address", "superagent.site does not say how the site starts.");
      try {
        return await scratch.withSite(tree, site, (running) => visitPages(running, pages));
      } catch (error) {
        if (error instanceof SiteError) return failAll("address", error.message);
        throw error;
      }
    },
    compare: comparePictures,
    save: (name, picture) => savePicture(ticket, { name, bytes: Buffer.from(picture, "base64") }),
  };
}
