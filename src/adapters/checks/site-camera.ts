import type { BrowserStep } from "../../domain/browser/step";
import { createFailedReport, type PageReport, type PageVisit } from "../../domain/browser/visit";
import type { Site } from "../../domain/verification/site";
import { maskSecrets } from "../../lib/redaction";
import type { SavePicture } from "../../ports/blob-store";
import type { SiteCamera } from "../../ports/site-camera";
import { DrivenBrowser } from "../browser/driven-browser";
import { findBrowser } from "../sandbox/find-browser";
import { SiteError } from "../site/start-site";
import { comparePictures } from "./compare-pictures";
import type { CheckContext } from "./context";
import type { CheckRunnerOptions, ScratchRunner, ScratchSite } from "./scratch-runner";

const MAX_VISITS_MS = 600_000;
const TOO_SLOW = `The pages took more than ${MAX_VISITS_MS / 60_000} minutes.`;
const SHOWS_SECRET = "The picture was not kept, because the page shows a secret from an included file.";

interface SiteCameraOptions extends Pick<CheckRunnerOptions, "onRun" | "signal"> {
  ticket: string;
  site: Site | undefined;
  scratch: ScratchRunner;
  savePicture: SavePicture;
  secrets: () => string[];
}

export function createSiteCamera(context: CheckContext, options: SiteCameraOptions): SiteCamera {
  const { ticket, site, scratch, savePicture, secrets, onRun, signal } = options;

  async function visitPages({ url, environment }: ScratchSite, pages: BrowserStep[][]): Promise<PageReport[]> {
    const browser = new DrivenBrowser(ticket, environment, context);
    const deadline = AbortSignal.timeout(MAX_VISITS_MS);
    const visit = (page: PageVisit): Promise<PageReport> =>
      browser
        .visit({ ...page, origin: new URL(url).origin }, AbortSignal.any([signal, deadline]))
        .catch((error: unknown) => {
          if (signal.aborted || !deadline.aborted) throw error;
          return createFailedReport({ step: 0, kind: "browser", message: TOO_SLOW });
        });
    const reports: PageReport[] = [];
    try {
      // A development server builds a page on its first request, and may log errors and reload it while it does.
      await visit({ steps: pages.flatMap((steps) => steps.slice(0, 1)) });
      for (const steps of pages) reports.push(dropSecretPicture(await visit({ steps, fresh: true, picture: true })));
      return reports;
    } finally {
      browser.close();
    }
  }

  /** A secret is masked in a text, but cannot be in a picture. */
  function dropSecretPicture(report: PageReport): PageReport {
    if (maskSecrets(report.text, secrets()) === report.text) return report;
    return { ...report, picture: undefined, notices: [...report.notices, SHOWS_SECRET] };
  }

  return {
    async visit(tree, pages): Promise<PageReport[]> {
      const failAll = (kind: "address" | "browser", message: string): PageReport[] =>
        pages.map(() => createFailedReport({ step: 0, kind, message }));
      const browser = findBrowser(context.settings().browserPath);
      if ("whyNone" in browser) return failAll("browser", browser.whyNone);
      if (!site) return failAll("address", "superagent.site does not say how the site starts.");
      const outcome = await scratch
        .withSite(tree, site, (running) => visitPages(running, pages))
        .catch((error: unknown) => {
          if (error instanceof SiteError) return error;
          throw error;
        });
      const hasFailed = outcome instanceof SiteError;
      // The session records each start as it does a check, which also lets a message interrupt.
      await onRun?.({
        role: "site",
        command: site.command,
        exitCode: Number(hasFailed),
        text: hasFailed ? outcome.message : "",
      });
      return hasFailed ? failAll("address", outcome.message) : outcome;
    },
    compare: comparePictures,
    save: (name, picture) => savePicture(ticket, { name, bytes: Buffer.from(picture, "base64") }),
  };
}
