// The driver is a program that runs where a ticket's commands run, and steers the browser from there. The runtime sends
// it one `visit` request at a time, over standard input, and gets a `PageReport`.
import type { PageVisit } from "../../domain/browser/visit";

export interface BrowserTimeouts {
  /** For a page and its scripts to arrive. A development server may first have to compile them. */
  loadMs: number;
  /** For an element to appear or an expectation to hold, and for the data that a page asks for. */
  elementMs: number;
  /** A page that answers nothing for this long has hung. */
  hangMs: number;
}

export const BROWSER_TIMEOUTS: BrowserTimeouts = { loadMs: 60_000, elementMs: 5000, hangMs: 15_000 };

export interface BrowserLaunch {
  program: string;
  isInSandbox: boolean;
  timeouts: BrowserTimeouts;
}

export interface DriverRequest {
  launch: BrowserLaunch;
  /** The folder for the browser's profile. */
  temporary: string;
  visit: PageVisit;
}
