import * as z from "zod";
import { BrowserStep } from "./step";

/** A page of the project's site that a Worker wants pictures of: a path, and what to do once it is open. */
export const PageRequest = z.object({ url: z.string(), steps: z.array(BrowserStep).optional() });
export type PageRequest = z.infer<typeof PageRequest>;

const SITE_FILE = /\.(html?|css|s[ac]ss|less|[jt]sx|vue|svelte|astro|mdx|svg|erb|ejs|hbs|jinja2?|njk|liquid|twig)$/i;

/** Guesses from its path whether a file decides how a site looks. */
export function isSiteFile(path: string): boolean {
  return SITE_FILE.test(path);
}

export function listSteps({ url, steps = [] }: PageRequest): BrowserStep[] {
  return [{ url }, ...steps];
}

export function describeSteps(steps: BrowserStep[]): string {
  return steps.map((step) => Object.entries(step).flat().join(" ")).join(" → ");
}

/** A page with an expectation is a flow. */
export function listExpectations({ steps = [] }: PageRequest): string[] {
  return steps.flatMap(({ expect, absent }) => [
    ...(expect === undefined ? [] : [`expect ${expect}`]),
    ...(absent === undefined ? [] : [`absent ${absent}`]),
  ]);
}

/** Lists what a page says of the result: that it opens, and that its expectations hold. */
export function listPageClaims(page: PageRequest): string[] {
  return [`url ${page.url}`, ...listExpectations(page)];
}
