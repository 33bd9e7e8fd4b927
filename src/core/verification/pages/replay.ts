import { listExpectations, listSteps, type PageRequest } from "../../../domain/browser/page-request";
import type { PageEvidence } from "../../../domain/browser/pictures";
import type { PageReport } from "../../../domain/browser/visit";
import type { SiteCamera } from "../../../ports/site-camera";
import { listNewErrors } from "./new-errors";

/** What the same steps have shown on the base and on the result. */
export interface PageReplay {
  page: PageRequest;
  before: PageReport;
  after: PageReport;
  flow: PageEvidence["flow"];
}

/** Any failure that would count gets a second try on a site that has started anew, as a failing test does. */
export async function replayPages(
  camera: SiteCamera,
  pages: PageRequest[],
  { tree, baseTree, addedFiles }: { tree: string; baseTree: string; addedFiles: string[] },
): Promise<PageReplay[]> {
  const steps = pages.map(listSteps);
  const onResult = await camera.visit(tree, steps);
  const onResultAgain = onResult.some(failsOnPage) ? await camera.visit(tree, steps) : [];
  const onBase = await camera.visit(baseTree, steps);
  const mayBeFixed = (index: number): boolean => {
    const [page, before, after] = [pages[index], onBase[index], onResult[index]];
    if (!page || !before || !after || isNewPage(page, addedFiles)) return false;
    return showsFault(before) && works(before, after);
  };
  const onBaseAgain = pages.some((_page, index) => mayBeFixed(index)) ? await camera.visit(baseTree, steps) : [];

  return pages.flatMap((page, index) => {
    const [first, before, beforeAgain] = [onResult[index], onBase[index], onBaseAgain[index]];
    const after = first && failsOnPage(first) ? onResultAgain[index] : first;
    if (!before || !after) return [];
    const isFixed = mayBeFixed(index) && showsFault(beforeAgain) && beforeAgain?.failure?.step === before.failure?.step;
    return { page, before, after, flow: listExpectations(page).length > 0 ? judgeFlow(after, isFixed) : undefined };
  });
}

function judgeFlow(after: PageReport, isFixed: boolean): PageEvidence["flow"] {
  if (after.failure) return failsOnPage(after) ? "fails" : undefined;
  if (isErrorPage(after)) return isServerError(after) ? "fails" : undefined;
  return isFixed ? "fixed" : "passes";
}

/** The page opened, and is not as the steps need it. Any other failure says nothing about the site's pages. */
export function failsOnPage({ failure }: PageReport): boolean {
  return failure?.kind === "expectation" || failure?.kind === "element";
}

/** An error page, like a test that does not compile, shows nothing about how the site behaves. */
function showsFault(report: PageReport | undefined): boolean {
  return report?.failure?.kind === "expectation" && !isErrorPage(report);
}

/** Whatever an `absent` names is missing from a page that has crashed, too. */
function works(before: PageReport, after: PageReport): boolean {
  const hasCrashed = after.text.trim() === "" || listNewErrors(before, after).some((text) => text.includes("Uncaught"));
  return !after.failure && !isErrorPage(after) && !hasCrashed;
}

/** A development server may answer any path with its home page, so the status does not show that the base lacks one. */
function isNewPage({ url }: PageRequest, addedFiles: string[]): boolean {
  const toNames = (path: string): string[] =>
    path.split("/").flatMap((part) => part.toLowerCase().replace(/\..*/, "") || []);
  const name = toNames(url.replace(/[?#].*/, "").replace(/index\.html?$/, "")).at(-1);
  return name !== undefined && addedFiles.some((path) => toNames(path).slice(-2).includes(name));
}

export function isErrorPage({ status = 200 }: PageReport): boolean {
  return status >= 400;
}

export function isServerError({ status = 200 }: PageReport): boolean {
  return status >= 500;
}
