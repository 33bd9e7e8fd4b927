import type { Locator, Page } from "playwright-core";
import { escapeRegExp } from "../../../lib/text";

const ROLE_AND_NAME = /^([a-z]+) "(.*)"(?: \[.*\])?$/s;

type AriaRole = Parameters<Page["getByRole"]>[0];

/** Finds the visible elements that a step names. A text matches whole words, so "Total: 1" is not in "Total: 10". */
export function findElements(page: Page, target: string, { isField = false, isWhole = false } = {}): Locator {
  const visible = (locator: Locator): Locator => locator.filter({ visible: true });
  if (target.startsWith("css=")) return visible(page.locator(target));
  const [, role, name] = ROLE_AND_NAME.exec(target) ?? [];
  if (name !== undefined)
    return visible(page.getByRole(role as AriaRole, { name: name.replace(/\\(["\\])/g, "$1"), exact: true }));
  const text = target.trim();
  const words = text.split(/\s+/).map(escapeRegExp).join("\\s*");
  const [before, after] = [/^\w/.test(text) ? "\\b" : "", /\w$/.test(text) ? "\\b(?![.,]\\d)" : ""];
  const pattern = new RegExp(isWhole ? `^\\s*${words}\\s*$` : `${before}${words}${after}`);
  const field = page.getByLabel(pattern).or(page.getByPlaceholder(pattern));
  return visible(isField ? field : field.or(page.getByText(pattern)).or(page.getByAltText(pattern)));
}
