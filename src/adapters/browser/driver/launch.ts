import { chromium, type LaunchOptions, type Page } from "playwright-core";
import { DEFAULT_WINDOW_SIZE, parseWindowSize } from "../../../domain/browser/step";
import type { BrowserLaunch } from "../protocol";
import { describePlaywrightError, StepError } from "./step-error";

/** No host can have this name, so the proxy refuses it without noting it as blocked. */
const NO_HOST_URL = "http://no~host.invalid/";
const MACOS_ADVICE =
  " In the sandbox of macOS, use a headless shell, which `npx playwright install chromium-headless-shell` installs.";

/** Starts a browser with an empty profile, which keeps no cookie or cache on the disk. Returns its blank page. */
export async function launchBrowser({ program, isInSandbox, timeouts }: BrowserLaunch): Promise<Page> {
  const isInMacSandbox = isInSandbox && process.platform === "darwin";
  const options: LaunchOptions = {
    executablePath: program,
    // The sandbox of macOS refuses the Mach service by which the browser's processes find each other.
    args: isInMacSandbox ? ["--single-process"] : [],
    // Chrome makes a socket in TMPDIR, and the ticket's folder has too long a path for one.
    env: { ...process.env, ...(process.platform === "linux" && { TMPDIR: "/tmp" }) },
    proxy: isInSandbox ? readSandboxProxy() : undefined,
  };
  try {
    // The browser's own sandbox cannot start inside another, as root, or in most containers.
    const browser = await (isInSandbox
      ? chromium.launch(options)
      : chromium.launch({ ...options, chromiumSandbox: true }).catch(() => chromium.launch(options)));
    const context = await browser.newContext({
      viewport: parseWindowSize(DEFAULT_WINDOW_SIZE),
      acceptDownloads: false,
      // A development server's certificate is its own, and the profile has no login to lose.
      ignoreHTTPSErrors: true,
    });
    const page = await context.newPage();
    if (isInSandbox) await logInToProxy(page);
    context.setDefaultTimeout(timeouts.elementMs);
    return page;
  } catch (error) {
    const advice = isInMacSandbox ? MACOS_ADVICE : "";
    throw new StepError("browser", `${program} could not start: ${describePlaywrightError(error)}${advice}`);
  }
}

/** Chromium ignores the login in a proxy's address, so Playwright must give it. */
function readSandboxProxy(): LaunchOptions["proxy"] {
  const { origin, username, password } = new URL(process.env.HTTP_PROXY ?? "");
  return {
    server: origin,
    username: decodeURIComponent(username),
    password: decodeURIComponent(password),
    // The first rule drops Chromium's own list, so that the same addresses need an approval as for commands.
    bypass: "<-loopback>,localhost,.localhost,127.0.0.1,0.0.0.0,[::1]",
  };
}

/** Chromium asks for a proxy's login for a page, and then remembers it, but never asks for another site's image. */
async function logInToProxy(page: Page): Promise<void> {
  await page.goto(NO_HOST_URL).catch(() => undefined);
  await page.goto("about:blank");
}
