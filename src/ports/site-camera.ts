import type { PictureChange } from "../domain/browser/pictures";
import type { BrowserStep } from "../domain/browser/step";
import type { PageReport } from "../domain/browser/visit";
import type { Attachment } from "../domain/messages/attachment";

/** Takes the pictures of one ticket's result. Each picture is a PNG in base64. */
export interface SiteCamera {
  /**
   * Starts a tree's site anew in a scratch checkout, and carries out each list of steps in a fresh browser.
   * Returns a report for each list. If the site does not start, each has that as its failure.
   */
  visit(tree: string, pages: BrowserStep[][]): Promise<PageReport[]>;
  /** Returns undefined if the two cannot be compared. There is no `difference` if they look the same. */
  compare(before: string, after: string): Promise<{ change: PictureChange; difference?: string } | undefined>;
  /** Returns undefined if the ticket's cap on pictures leaves no room. */
  save(name: string, picture: string): Promise<Attachment | undefined>;
}
