import * as z from "zod";

export const MAX_STEPS = 20;
export const MAX_WAIT_SECONDS = 30;
export const DEFAULT_WINDOW_SIZE = "1280x800";
/** Some providers refuse a request of many pictures if one of them is larger. */
const MAX_WINDOW_SIDE = 2000;

/**
 * Names an element in a way that holds for another commit's page too: by its role and name as the page's text gives
 * them (`button "Save"`), by its text or label, or by a selector (`css=#total`).
 */
const target = z.string().min(1);

/** What to do on a page. The fields that are given are carried out in this order. */
export const BrowserStep = z.strictObject({
  size: z
    .string()
    .refine(isWindowSize, `expected a size such as 375x667, with sides from 100 to ${MAX_WINDOW_SIDE}`)
    .optional(),
  /** An http or https address, or a path on the site. */
  url: z.string().min(1).optional(),
  click: target.optional(),
  /** Replaces the text of the field `into`. With no `into`, it is typed where the focus is. */
  type: z.string().optional(),
  into: target.optional(),
  /** A key, such as `Enter` or `Control+a`. */
  press: z.string().min(1).optional(),
  /** Seconds, or an element to wait for. */
  wait: z.union([z.number().min(0).max(MAX_WAIT_SECONDS), target]).optional(),
  /** An expectation: this element is visible. */
  expect: target.optional(),
  /** An expectation: no such element is visible. */
  absent: target.optional(),
});
export type BrowserStep = z.infer<typeof BrowserStep>;

export const BrowserSteps = z.array(BrowserStep).min(1).max(MAX_STEPS);

export function parseWindowSize(size: string): { width: number; height: number } {
  const [width = 0, height = 0] = size.split("x").map(Number);
  return { width, height };
}

function isWindowSize(size: string): boolean {
  const sides = Object.values(parseWindowSize(size));
  return /^\d+x\d+$/.test(size) && sides.every((side) => side >= 100 && side <= MAX_WINDOW_SIDE);
}

/** A person allows the browser under this name, where there is no sandbox. */
export function toBrowserCommand({ url = "" }: BrowserStep): string {
  return `browser ${url}`;
}
