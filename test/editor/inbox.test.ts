import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seriousFaults } from "../support/accessibility";
import { clickButton, sees, startEditor, WITHOUT_CHAT } from "../support/editor";
import { approve, call, finish, verdict, write } from "../support/endpoint";
import { git, makeRepository, scratchFolder } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";

const GOOD = ["apples", "bread", "cheese", "dates", "eggs", "figs", "grapes", "honey", "kale", "leeks", "milk", "nuts"];
const MIXED = ["broken", "overdone", "doubtful", "unclear", "terse", "unwanted", "postponed", "hook"];
const RISKY_FILES = ["migrations/001-shelves.sql", "dist/shelves.json"];

/** A request is "Stock NAME", and its Worker writes shelf/NAME.txt. A follow-up's text goes into that file. */
function worker({ messages, text, step }) {
  const name = /Stock (\w+)/.exec(messages[1].content)[1];
  const followUp = /Say ([\w ]+)/.exec(text)?.[1];
  if (name.startsWith("refused")) return { status: 400, message: "This account may not use the model." };
  if (name === "unclear" && !followUp)
    return call("ask", { question: "How much should be in stock?", options: ["Say ten", "Say twenty"] });
  if (name === "postponed" && RISKY_FILES[step - 1]) return write(RISKY_FILES[step - 1], "{}\n");
  if (step > 0) return finish(`The shelf now has ${name}.`);
  if (name === "hook") return write("hooks/pre-commit", "#!/bin/sh\n");
  return write(`shelf/${name}.txt`, `${followUp ?? (name === "broken" ? "BROKEN" : name)}\n`);
}

function review({ brief }) {
  const finding = (name, text) => ({ path: `shelf/${name}.txt`, line: 1, severity: "high", text });
  if (brief.includes("Stock overdone"))
    return verdict("revise", "It does more than was asked.", finding("overdone", "Nobody asked for this line."));
  if (brief.includes("Stock doubtful"))
    return verdict("escalate", "The request can be read in two ways.", finding("doubtful", "Is this the right shelf?"));
  return brief.includes("Stock postponed") ? { status: 400, message: "The Reviewer's model is retired." } : approve();
}

/** Has twenty tickets finish in this process, which is quicker, and then leaves their store to the editor. */
async function openEditorWithResults() {
  const repo = makeRepository({
    "shelf/salt.txt": "salt\n",
    "hooks/README": "Git's hooks.\n",
    ".gitattributes": "dist/** linguist-generated\n",
  });
  git(repo, "config", "core.hooksPath", "hooks");
  const pauseFile = join(scratchFolder(), "pause");
  const verify = `while [ -e "${pauseFile}" ]; do sleep 0.2; done; ! grep -r BROKEN shelf`;
  const settings = {
    "superagent.verify": verify,
    "superagent.sandbox.mode": "off",
    "superagent.machine.maxBuilds": 50,
  };
  const app = await startSuperagent({ repo, settings, worker, verdict: review });
  const env = { SUPERAGENT_BASE_URL: app.modelUrl, SUPERAGENT_HOME: app.home };
  const names = [...GOOD.slice(0, 6), ...MIXED, ...GOOD.slice(6)];
  const [editor] = await Promise.all([
    startEditor({ repo, env, settings: { ...WITHOUT_CHAT, ...settings, "superagent.maxUnreadResults": 2 } }),
    ...names.map((name) => app.run(`Stock ${name}`, NEW)),
  ]);
  await app.connection().close();
  writeFileSync(pauseFile, "");
  return { editor, window: await editor.openWindow(), letChecksEnd: () => rmSync(pauseFile) };
}

test("twenty mixed results are settled by keyboard alone, with at most three keys for a good one", async () => {
  const { editor, window, letChecksEnd } = await openEditorWithResults();
  const { board, page } = window;
  const { keyboard } = page;
  const [title, position, receipt] = [".inbox-item h1", ".position", ".inbox-status"].map((css) => board.locator(css));
  const item = board.locator(".inbox-item");
  const subjects = () => git(editor.repo, "log", "--format=%s", "main").split("\n").slice(0, -1).sort();
  const button = (key) => board.locator(`button[aria-keyshortcuts="${key}"]`);
  const waitForKey = (key) => button(key).and(board.locator('[aria-disabled="false"]')).waitFor();
  const keysUsed = {};
  let name;
  const press = async (key) => {
    if (key.length === 1) await waitForKey(key);
    keysUsed[name] = (keysUsed[name] ?? 0) + 1;
    await keyboard.press(key);
  };
  const comment = async (text) => {
    await press("c");
    await keyboard.type(text);
    await window.screenshot("inbox comment");
    await press("Enter");
  };
  const look = async (what) => {
    await window.screenshot(`inbox ${what}`);
    expect(await seriousFaults(board)).toEqual([]);
  };

  const firstVisits = {
    async apples() {
      await look("good result");
      await sees(board.locator(".announcement"), /^\d+ of 20. Stock apples. verified[^]*Reviewer approves. 1 file$/);
      await press("d");
      await sees(page.locator(".multiDiffEditor"), "apples.txt");
      await window.screenshot("inbox diff");
      await press("Escape");
      await page.locator(".multiDiffEditor").waitFor({ state: "detached" });
      await board.locator(".inbox-item:focus").waitFor();
      await press("l");
    },
    async broken() {
      await press("l");
      await sees(board.locator(".landing"), "This ticket's checks fail");
      await look("merge form");
      await board.locator("textarea:focus").waitFor();
      await press("Escape");
      await comment("Say fixed");
    },
    async overdone() {
      await sees(item, /Reviewer wants changes[^]*Nobody asked for this line/);
      await look("revise");
      await press("x");
    },
    async doubtful() {
      await sees(item, "Reviewer asks you to decide");
      await press("l");
    },
    async unclear() {
      await look("question");
      await press("2");
    },
    // Each of these letters is also a key of the inbox.
    terse: () => comment("Say plus six and done"),
    async unwanted() {
      await press("x");
      await press("u");
      await sees(title, "Stock unwanted");
      await press("x");
    },
    async postponed() {
      await sees(item, /1 generated file[^]*migration[^]*Not reviewed[^]*001-shelves.sql/i);
      await look("risks");
      await press("s");
    },
    async hook() {
      await press("l");
      await sees(receipt, /Stock hook: [^]*hooks/);
      await press("b");
      await press("m");
      await sees(board.locator(".landing"), "Let my git hooks run");
      await board.locator("textarea:focus").waitFor();
      await press("Escape");
      await look("refused");
      await press("s");
    },
  };

  await sees(window.statusBar, "20 waiting for you");
  await keyboard.press("Control+Alt+j");
  await sees(position, "1 of 20");
  await sees(title, "Stock unclear");
  // Three tickets come back with a new result after the person has written to them.
  const visited = new Set();
  for (let visits = 0; visits < 23; visits++) {
    await waitForKey("x");
    name = (await title.innerText()).replace("Stock ", "");
    if (name === "terse" && visited.has(name)) {
      await sees(item.locator(".since-seen"), /Since you last looked[^]*terse.txt\s+\+1 −1/);
      await look("follow-up");
    }
    await (visited.has(name) || !firstVisits[name] ? press("l") : firstVisits[name]());
    visited.add(name);
    await sees(receipt, `Stock ${name}`);
    if (visits !== 4) continue;
    // Land has not waited for any check. Only the first result, which was checked on this very base, can have landed.
    await sees(receipt, /Merge queue[^]*being checked/);
    expect(subjects().length).toBeLessThan(2);
    letChecksEnd();
  }
  await sees(board.locator(".inbox-end"), /Nothing else needs you.\s+Left for later: 2/);
  await look("end");
  expect(GOOD.map((good) => keysUsed[good])).toEqual([3, ...Array(11).fill(1)]);

  const landed = [...GOOD, "broken", "doubtful", "unclear", "terse"];
  await expect.poll(subjects).toEqual(landed.map((name) => `Stock ${name}`).sort());
  const read = (name) => git(editor.repo, "show", `main:shelf/${name}.txt`);
  expect(["broken", "unclear", "terse"].map(read)).toEqual(["fixed", "twenty", "plus six and done"]);
  expect(git(editor.repo, "status", "--porcelain")).toBe("");

  // Neither a key that is held down nor one that comes with the item lands anything.
  await keyboard.down("l");
  await keyboard.press("n");
  await waitForKey("l");
  const before = [await title.innerText(), await receipt.getByRole("status").innerText()];
  await keyboard.down("l");
  await keyboard.up("l");
  await board.locator("body").evaluate(async (body) => {
    for (const key of ["n", "l", "n", "l"]) {
      body.dispatchEvent(new globalThis.KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
      await new Promise((resolve) => setTimeout(resolve));
    }
  });
  await waitForKey("l");
  expect([await title.innerText(), await receipt.getByRole("status").innerText()]).toEqual(before);

  // The two results that are left reach the limit on unread results.
  await Promise.all(["refused1", "refused2"].map((name) => editor.cli.json("send", "--new", `Stock ${name}`)));
  await sees(board.locator("main > .banner"), /Unread results have reached their limit.*: 2/);
  await window.screenshot("inbox limit");
  const held = (await editor.cli.json("tickets")).filter(({ status }) => status === "queued");
  await Promise.all(held.map(({ id }) => editor.cli.json("front", id)));

  // Tickets that fail for one reason are one item.
  await sees(window.statusBar, /^\s*Superagent: 3 waiting for you/);
  await clickButton(board, "Board");
  await sees(board.locator(".needs"), /2 tickets failed for the same reason\s+Holds up 2 tickets[^]*Left for later/);
  await look("board");

  const selection = board.getByRole("group", { name: "Selected tickets" });
  await window.row("Stock refused1").press("Space");
  await window.row("Stock refused2").click({ modifiers: ["Control"] });
  await board.getByLabel("Select Stock postponed").check();
  await sees(selection, /3 selected\s+Land 1\s+Resume 2\s+Discard 3/);
  await look("selection");
  await clickButton(selection, "Discard 3");
  await clickButton(selection, "Undo Discard");
  await selection.waitFor({ state: "detached" });
  await window.row("Stock postponed").press("Space");
  await window.row("Stock hook").press("Space");
  await clickButton(selection, "Land 2");
  await sees(selection, /1 selected[^]*Stock hook: [^]*hooks/);
  await expect.poll(subjects).toContain("Stock postponed");

  await window.statusBar.click();
  const sash = await page.locator(".part.sidebar").boundingBox();
  await page.mouse.move(sash.x + sash.width, 400);
  await page.mouse.down();
  await page.mouse.move(900, 400);
  await page.mouse.up();
  await sees(title, "Stock hook");
  await waitForKey("l");
  await window.screenshot("inbox wide");

  // A landing rule is tried on these tickets, and then lands the next one.
  const dialog = page.locator(".monaco-dialog-box");
  await window.command("Superagent: Add a Landing Rule");
  await window.type("Which files may land", "shelf/**");
  await window.type("How many added and removed lines");
  await sees(dialog, /would have landed \d+ of 20 past results[^]*Stock unwanted \(1 line\): discarded/);
  await window.screenshot("rules preview");
  await clickButton(dialog, "Save");
  await window.toast("Rule R1 is saved").waitFor();
  await editor.cli.json("send", "--new", "Stock olives");
  await clickButton(board, "Board");
  await board.locator(".digest summary").press("Enter");
  await sees(board.locator(".digest"), /Stock olives\s+merged · 1 line · R1/);
  await window.command("Superagent: Show Overview");
  await window.overview.getByText("Each merged ticket").press("Enter");
  await sees(window.overview.locator(".merged"), /measured for 17 of 18[^]*Stock olives\s+0\s+not measured/);
  await window.screenshot("rules digest and overview");
  expect([...(await seriousFaults(board)), ...(await seriousFaults(window.overview))]).toEqual([]);
  await clickButton(board, "Undo Stock olives");
  await clickButton(dialog, "Undo");
  await sees(board.locator(".digest"), "merged, then undone");
  await clickButton(board, "Landing Rules");
  await window.pick("R1: shelf/**");
  await clickButton(dialog, "Remove Rule");
  await expect.poll(() => editor.cli.json("landing-rules")).toEqual([]);
});
