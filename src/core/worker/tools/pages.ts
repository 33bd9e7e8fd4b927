import * as z from "zod";
import { MAX_PAGES } from "../../../domain/browser/pictures";
import { BrowserStep, MAX_STEPS } from "../../../domain/browser/step";

export const PAGES_DESCRIPTION =
  "pages: those that show your change, each a url and steps like browser's arguments. The runtime takes pictures before and after. An expect that fails only before proves a fix.";

export const PAGES_REMINDER =
  'You have changed files of the site, and named no page. Call finish again with pages, such as [{"url": "/"}], so that the requester gets pictures. If no page shows your change, give an empty list.';

const LOCAL_ORIGIN = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/;

/** The Worker knows its own server's port, but evidence must come from the site that the runtime starts. */
const SitePath = z
  .string()
  .transform((url) => url.replace(LOCAL_ORIGIN, "/"))
  .refine((path) => /^\/(?![/\\])[^\t\n\r]*$/.test(path), "expected a path on the site, such as /cart");

/** The `browser` tool already gives the fields of a step, so this schema leaves them out of the prompt. */
const Step = z.looseObject({}).pipe(BrowserStep.extend({ url: SitePath.optional() }));
const Steps = z.array(Step).refine(({ length }) => length < MAX_STEPS, `expected fewer than ${MAX_STEPS} steps`);

export const PagesArgument = z.array(z.strictObject({ url: SitePath, steps: Steps.optional() })).max(MAX_PAGES);
