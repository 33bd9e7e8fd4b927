import * as z from "zod";

export const MAX_STEPS = 20;
export const MAX_WAIT_SECONDS = 30;
export const DEFAULT_WINDOW_SIZE = "1280x800";

/**
 * Names an element in a way that holds for another commit's page too: by its role and name as the page's text gives
 * them (`button "Save"`), by its text or label, or by a selector (`css=#total`).
 */
const target = z.string().min(1);

/** What to do on a page. The fields that are given are carried out in this order. */
export const BrowserStep = z.strictObject({
  size: z
    .string()
    .regex(/^\d{3,4}x\d{3,4}$/)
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
