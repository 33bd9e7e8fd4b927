import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import which from "which";
import { inheritedEnvironment } from "../process/environment";
import { findApplicationBundle } from "./macos";

const HEADLESS_PROGRAMS = ["chromium-headless-shell", "chrome-headless-shell"];
const PROGRAMS = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge"];
const MAX_LAUNCHER_BYTES = 20_000;

type FoundBrowser = { path: string } | { whyNone: string };

/** Finds Chrome, Chromium or Edge. A headless shell is preferred, since it is lighter, unless a window is needed. */
export function findBrowser(setting: string, { headed = false } = {}): FoundBrowser {
  const chosen = setting.replace(/^~(?=[\\/])/, homedir);
  if (chosen && !locate(chosen)) return { whyNone: `superagent.browser.path names ${chosen}, which is no program.` };
  const candidates = [
    ...(chosen && !(headed && /headless.shell/.test(chosen)) ? [chosen] : []),
    ...(headed ? [] : [...HEADLESS_PROGRAMS, ...listPlaywrightShells()]),
    ...PROGRAMS,
    ...listUsualPlaces(),
  ];
  let snapNote = "";
  for (const candidate of candidates) {
    const path = locate(candidate);
    if (path && (candidate === chosen || !isSnap(path))) return { path: realpathSync(path) };
    if (path) snapNote = ` ${path} is a snap, which cannot run in the sandbox.`;
  }
  return {
    whyNone: `No Chrome, Chromium or Edge was found.${snapNote} Install one, or name its program in superagent.browser.path.`,
  };
}

/** Lists what the sandbox must read for the browser to run. A folder that is not the browser's own stays hidden. */
export function listBrowserPaths(setting: string): string[] {
  const browser = findBrowser(setting);
  if ("whyNone" in browser) return [];
  const folder = dirname(browser.path);
  return [existsSync(join(folder, "icudtl.dat")) ? folder : browser.path, ...findApplicationBundle(browser.path)];
}

function locate(program: string): string | null {
  return which.sync(program, { nothrow: true, path: inheritedEnvironment().PATH });
}

function listUsualPlaces(): string[] {
  if (process.platform === "darwin")
    return ["Google Chrome", "Chromium", "Microsoft Edge"].flatMap((name) =>
      ["/", homedir()].map((root) => join(root, "Applications", `${name}.app`, "Contents", "MacOS", name)),
    );
  if (process.platform !== "win32") return ["/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge"];
  const roots = ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"].flatMap((name) => process.env[name] ?? []);
  return [
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
  ].flatMap((program) => roots.map((root) => join(root, program)));
}

/** Lists the headless shells that `playwright install` has downloaded, the newest first. */
function listPlaywrightShells(): string[] {
  const caches = { darwin: "Library/Caches", win32: "AppData/Local" }[process.platform as string] ?? ".cache";
  const listFolders = (parent: string, name: RegExp): string[] =>
    (existsSync(parent) ? readdirSync(parent) : []).flatMap((entry) => (name.test(entry) ? join(parent, entry) : []));
  return listFolders(join(homedir(), caches, "ms-playwright"), /^chromium_headless_shell-\d+$/)
    .sort()
    .reverse()
    .flatMap((release) => listFolders(release, /^chrome-/))
    .flatMap((folder) => [join(folder, "chrome-headless-shell"), join(folder, "headless_shell")]);
}

/** Ubuntu's `chromium-browser` is a script that starts the snap. */
function isSnap(path: string): boolean {
  if (path.startsWith("/snap/")) return true;
  return statSync(path).size < MAX_LAUNCHER_BYTES && readFileSync(path, "latin1").includes("/snap/bin/");
}
