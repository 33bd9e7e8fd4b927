import { execFileSync, spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join, resolve } from "node:path";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import which from "which";
import { commandLine, plainEnvironment } from "./cli";
import { makeRepository, scratchFolder, writeFiles } from "./repository";

const SCREENSHOTS = resolve(".cache/screenshots");
const NODE_COMPILE_CACHE = resolve(".cache/compiled");
const INSTALLED = resolve(".cache/installed");
export const PREFIX = process.env.CODE_SERVER_PREFIX ?? resolve(".cache/code-server");

/** A test's server and extension host do not live long enough to repay an optimising compiler, or a small heap. */
const SHORT_LIVED = [
  "--no-turbofan",
  "--no-maglev",
  "--no-wasm-tier-up",
  "--no-wasm-dynamic-tiering",
  "--min-semi-space-size=32",
  "--max-semi-space-size=64",
];

/** A window would spend seconds on the other built-in extensions. The test of `npm start` has them all. */
const BUILT_IN =
  /^(git(-base)?$|github-auth|javascript|json|markdown-(basics|language)|media-preview|theme-(defaults|seti)|typescript)/;

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "typescript.tsserver.useSyntaxServer": "never",
  "remote.autoForwardPorts": false,
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "superagent.background": "off",
  "editor.cursorBlinking": "solid",
  // This puts the terminal's text in the page, where it can be read.
  "terminal.integrated.gpuAcceleration": "off",
};

export const WITHOUT_CHAT = {
  "chat.disableAIFeatures": true,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
};

function findChromium() {
  const found =
    process.env.CHROMIUM ??
    which.sync("chromium-headless-shell", { nothrow: true }) ??
    which.sync("chromium", { nothrow: true });
  if (!found)
    throw new Error(
      "These tests need chromium-headless-shell or chromium on the PATH, or its path in CHROMIUM. See docs/development.md.",
    );
  return found;
}

/** Packages one of the extensions in test/editor. */
export function packaged(name) {
  const vsix = join(scratchFolder(), `${name}.vsix`);
  const flags = [
    "--no-dependencies",
    "--allow-missing-repository",
    "--skip-license",
    "--allow-star-activation",
    "--out",
    vsix,
  ];
  execFileSync(resolve("node_modules/.bin/vsce"), ["package", ...flags], { cwd: `test/editor/${name}`, stdio: "pipe" });
  return vsix;
}

/** Most of our settings have the machine scope, which a server reads only from its Machine settings file. */
function writeSettings(folder, settings) {
  const json = JSON.stringify({ ...SETTINGS, ...settings });
  writeFiles(folder, { "data/User/settings.json": json, "data/Machine/settings.json": json });
}

/** Installing takes seconds, so each package is installed once, and a server gets a copy of that. */
function copyInstalled(folder, install) {
  const vsix = resolve("superagent.vsix");
  const cached = join(INSTALLED, hash("sha1", PREFIX + hash("sha1", readFileSync(vsix))));
  const extensions = join(folder, "extensions");
  if (existsSync(cached)) return cpSync(cached, extensions, { recursive: true });
  install([vsix]);
  mkdirSync(INSTALLED, { recursive: true });
  for (const name of readdirSync(INSTALLED))
    if (!join(INSTALLED, name).startsWith(cached)) rmSync(join(INSTALLED, name), { recursive: true, force: true });
  const partial = mkdtempSync(`${cached}-`);
  cpSync(extensions, partial, { recursive: true });
  // Another test may have got there first.
  return rename(partial, cached).catch(() => rmSync(partial, { recursive: true }));
}

function linkBuiltInExtensions() {
  const all = join(PREFIX, "share/code-server/lib/vscode/extensions");
  const folder = scratchFolder();
  for (const name of readdirSync(all)) if (BUILT_IN.test(name)) symlinkSync(join(all, name), join(folder, name));
  return folder;
}

async function startServer(folder, { env, settings, extensions, language, telemetry, isBenchmark }) {
  const entry = join(PREFIX, "share/code-server/out/node/entry.js");
  if (!existsSync(entry))
    throw new Error(`These tests need conda-forge's code-server in ${PREFIX}. See docs/development.md.`);
  writeSettings(folder, settings);
  const node = join(PREFIX, "bin/node");
  const args = [entry, "--user-data-dir", join(folder, "data"), "--extensions-dir", join(folder, "extensions")];
  // The benchmark measures the editor as people have it.
  const nodeFlags = isBenchmark ? [] : SHORT_LIVED;
  if (!isBenchmark) args.push("--builtin-extensions-dir", linkBuiltInExtensions());
  const options = {
    env: { ...plainEnvironment(), HOME: folder, EXTENSIONS_GALLERY: "{}", NODE_COMPILE_CACHE, ...env },
  };
  const install = (all) =>
    execFileSync(node, [...args, ...all.flatMap((vsix) => ["--install-extension", vsix])], options);
  await copyInstalled(folder, install);
  const others = [...extensions, ...(language ? [packaged("language-pack")] : [])];
  if (others.length > 0) install(others);
  if (language) {
    // The server makes this list itself only after the first window has asked for its language.
    const pack = {
      hash: "0",
      extensions: [{ extensionIdentifier: { id: "test.language-pack" }, version: "1.0.0" }],
      translations: { vscode: resolve("test/editor/language-pack/nothing.json") },
    };
    writeFiles(folder, { "data/languagepacks.json": JSON.stringify({ [language]: pack }) });
    args.push("--locale", language);
  }

  const off = [
    ...(telemetry ? [] : ["telemetry"]),
    "update-check",
    "workspace-trust",
    "getting-started-override",
    "proxy",
  ].map((name) => `--disable-${name}`);
  // A closing page does not always get to tell its extension host, which by default would wait three hours for it.
  args.push("--reconnection-grace-time", "5");
  const server = spawn(node, [...nodeFlags, ...args, "--bind-addr", "127.0.0.1:0", "--auth", "none", ...off], {
    ...options,
    detached: true,
  });
  let output = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (output += text));
  onTestFinished(async () => {
    process.kill(-server.pid, "SIGKILL");
    await once(server, "exit");
  });
  await expect.poll(() => output).toContain("HTTP server listening on");
  return /listening on (http:\S+)/.exec(output)[1];
}

/** Starts a browser that can reach nothing but loopback. */
export async function startBrowser({ isBenchmark = false } = {}) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      // A test's window does not live long enough to repay an optimising compiler.
      ...(isBenchmark ? [] : ["--js-flags=--no-turbofan --no-maglev"]),
      "--disable-background-networking",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
    ],
  });
  onTestFinished(() => browser.close());
  const context = await browser.newContext({
    viewport: { width: 1400, height: 900 },
    reducedMotion: isBenchmark ? "no-preference" : "reduce",
    extraHTTPHeaders: { "Accept-Encoding": "identity" },
  });
  context.setDefaultTimeout(90_000);
  return context;
}

/** Starts a real VS Code server with the packaged extension. */
export async function startEditor({ repo = makeRepository(), env = {}, settings = {}, extensions = [], ...more } = {}) {
  const folder = scratchFolder();
  const home = join(folder, "superagent");
  const url = await startServer(folder, { env: { SUPERAGENT_HOME: home, ...env }, settings, extensions, ...more });
  const context = await startBrowser(more);
  const cli = commandLine({ repo, home, env });
  const readHost = async () => (await cli.json("status")).host;
  return {
    repo,
    folder,
    cli,
    /** Resolves when the new extension host has taken over, since the old one may live on for some seconds. */
    async reload(window) {
      const { pid } = await readHost();
      await Promise.all([window.page.waitForEvent("load"), window.command("Developer: Reload Window")]);
      await expect.poll(readHost, { interval: 1000 }).toSatisfy((host) => host?.kind === "window" && host.pid !== pid);
    },
    set: (changes) => writeSettings(folder, { ...settings, ...changes }),
    async openWindow(query = `folder=${encodeURIComponent(repo)}`, view = "Superagent") {
      const page = await context.newPage();
      const window = driveWindow(page);
      await page.goto(`${url}?${query}`);
      await page.locator(`.activitybar a.action-label[aria-label^="${view}"]`).waitFor();
      return window;
    },
  };
}

export function driveWindow(page) {
  const inEditor = "[data-parent-flow-to-element-id]";
  const webview = (holder) =>
    page.frameLocator(`${holder} > iframe[src*="extensionId=superagent.superagent"]`).frameLocator("#active-frame");
  const board = webview(`div:not(${inEditor})`);
  const quickInput = page.locator(".quick-input-box input");
  const window = {
    page,
    board,
    overview: webview(inEditor),
    /** `need` is a ticket's entry under "Needs you", and `row` is its row in the list. */
    need: (title) => board.locator(".needs li.row").filter({ has: board.locator(".title", { hasText: title }) }),
    row: (title) => board.getByRole("tabpanel").getByRole("button", { name: new RegExp(`^${title}`) }),
    statusBar: page.locator('[id="superagent.superagent.superagent.status"]'),
    toast: (text) => page.locator(".notification-toast", { hasText: text }),
    pick: (text) => page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click(),
    /** Answers an input box, and returns the text that the box offered. Without `text`, accepts that offer. */
    async type(prompt, text) {
      await page.locator(".quick-input-widget", { hasText: prompt }).waitFor();
      const offered = await quickInput.inputValue();
      if (text !== undefined) await quickInput.fill(text);
      await quickInput.press("Enter");
      return offered;
    },
    async command(title) {
      const row = page
        .locator(".quick-input-list .monaco-list-row")
        .filter({ has: page.getByText(title, { exact: true }) });
      // The palette lists only the commands that existed when it opened.
      await expect
        .poll(async () => {
          // Keys that are pressed in a webview or a terminal do not always reach the workbench.
          await page.locator(".part.statusbar").focus();
          await page.keyboard.press("F1");
          await quickInput.fill(`>${title}`, { timeout: 3000 });
          await row.first().waitFor({ timeout: 3000 });
          return true;
        })
        .toBe(true);
      await row.first().click();
    },
    /** A ticket's task starts some time after the ticket. The status bar's count misses one that starts during a load. */
    async showTask(text) {
      await expect
        .poll(async () => {
          await window.command("Tasks: Show Running Tasks");
          return page.locator(".terminal-wrapper.active .xterm-rows", { hasText: text }).waitFor({ timeout: 5000 });
        })
        .toBeUndefined();
    },
    async showBoard() {
      await page
        .locator(".activitybar")
        .getByRole("tab", { name: /^Superagent/ })
        .click();
      await board.locator("#root > *").waitFor();
    },
    async send(text, box = "New request") {
      await board.getByLabel(box).fill(text);
      await board.getByLabel(box).press("Enter");
    },
    async newChat() {
      await page.locator(".auxiliarybar .codicon-plus").first().click();
      await expect.poll(() => page.locator(".interactive-request:visible").count()).toBe(0);
    },
    /** Returns the response, which may still be streaming. */
    async startChat(text) {
      await page.locator(".interactive-input-part", { hasText: "Superagent" }).first().waitFor();
      const input = page.locator(".interactive-input-part .monaco-editor").first();
      // A new chat may clear its input while this is being typed.
      await expect
        .poll(async () => {
          await input.click();
          await page.keyboard.press("Control+A");
          await page.keyboard.insertText(`@superagent ${text}`);
          await page.waitForTimeout(300);
          return textOf(input.locator(".view-lines"));
        })
        .toMatch(/^@superagent\s/);
      await page.keyboard.press("Escape");
      await page.keyboard.press("Enter");
      await page
        .locator(".interactive-request", { hasText: text.replace(/^\/\w+ /, "") })
        .last()
        .waitFor();
      return page.locator(".interactive-response.chat-most-recent-response");
    },
    async chat(text, expected) {
      const response = await window.startChat(text);
      await sees(response, expected);
      await page.locator(".chat-response-loading").waitFor({ state: "detached" });
      return response;
    },
    async screenshot(name) {
      mkdirSync(SCREENSHOTS, { recursive: true });
      await page.screenshot({ animations: "disabled", path: join(SCREENSHOTS, `${name}.png`) });
    },
  };
  // Finishing hooks run last in, first out, so the page is still open when this hook runs.
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail")
      await window.screenshot(`end of ${task.name.slice(0, 40).replace(/\W+/g, " ")}`).catch(() => {});
  });
  return window;
}

const textOf = async (locator) => (await locator.allInnerTexts().catch(() => [])).join("\n").replaceAll("\u00a0", " ");

export async function sees(locator, expected) {
  await expect.poll(() => textOf(locator)).toMatch(expected);
}

export const clickButton = (within, name) => within.getByRole("button", { name, exact: true }).click();
