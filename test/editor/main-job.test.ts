import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedAgent } from "../support/agents";
import { clickButton, sees, startEditor } from "../support/editor";
import {
  acceptAll,
  call,
  decide,
  finish,
  gate,
  GREETING,
  HELLO,
  helloSteps,
  HOSTILE,
  scripted,
  startModel,
} from "../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../support/processes";
import { checkoutState, filesHolding, readText, scratchFolder } from "../support/repository";

const DARK = { "workbench.colorTheme": "Dark Modern" };
const statuses = async ({ cli }) => (await cli.json("tickets")).map(({ status }) => status);

test("the main job on the board", async () => {
  const finishing = gate();
  const { url } = await startModel({
    router: () =>
      decide({
        trigger: "T1",
        action: "accept",
        title: "Create hello.txt",
        scope: "Write the greeting and read it back.",
        reason: "A request for new work.",
      }),
    worker: scripted({
      [HELLO]: [...helloSteps.slice(0, 2), (turn) => finishing.passed.then(() => helloSteps[2](turn))],
    }),
  });
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings: DARK });
  const before = checkoutState(editor.repo);
  const window = await editor.openWindow();
  const { board, page } = window;
  const tab = (name) => board.getByRole("tab", { name }).click();
  await window.showBoard();

  await board.getByRole("button", { name: "Pause" }).click();
  await sees(window.statusBar, "paused");
  await window.send(HELLO);
  await tab("Triggers");
  await sees(board.getByRole("tabpanel"), /Create hello.txt[^]*stored/);
  await sees(board.locator(".counts"), /arrived\s+1\s+evaluated\s+0\s+accepted\s+0/);
  await window.screenshot(`main job 1 stored`);

  await board.getByRole("button", { name: "Resume" }).click();
  await tab("Evaluations");
  await sees(board.getByRole("tabpanel"), /accept[^]*A request for new work[^]*by model/);
  await window.screenshot(`main job 2 evaluated`);
  await board.getByRole("tabpanel").getByRole("button").click();
  await sees(board.locator(".ticket"), /running[^]*Received as ticket[^]*write\s+hello.txt[^]*read\s+hello.txt/);
  await board.locator("summary", { hasText: /^read/ }).click();
  await sees(board.locator("details[open]"), new RegExp(`path\\s+hello.txt\\s+result\\s+${GREETING}`));

  expect(await page.locator(".part.panel").isVisible()).toBe(false);
  await window.showTask("write hello.txt");
  await sees(
    page.locator(".terminal-wrapper.active .xterm-rows"),
    /● write hello.txt[^]*Wrote 43 bytes[^]*● read hello.txt/,
  );
  await window.screenshot(`main job 3 running`);

  finishing.open();
  await sees(board.locator(".conversation"), `hello.txt reads: ${GREETING}`);
  await window.toast("hello.txt reads").waitFor();
  await board.locator(".files").getByRole("button", { name: "hello.txt" }).click();
  await sees(page.locator(".editor-instance .view-lines"), GREETING);
  await window.screenshot(`main job 4 done`);

  const [{ worktree }] = await editor.cli.json("tickets");
  const bytes = readFileSync(join(worktree, "hello.txt"));
  expect([bytes.length, bytes.toString()]).toEqual([43, GREETING]);
  expect(checkoutState(editor.repo)).toEqual(before);
});

test("follow-ups through @superagent, and an outside agent from Chat and the board", async () => {
  const handBack = [({ trigger }) => call("hand_back", { trigger, reason: "Not part of this ticket." }), finish()];
  const late = gate();
  const { url } = await startModel({
    router(briefing) {
      const [{ id, text, handedBack }] = briefing.triggers;
      if (text.includes("drop")) return decide({ trigger: id, action: "stop", ticket: handedBack.ticket });
      return text.includes("footer") ? decide({ trigger: id, action: "ignore" }) : acceptAll(briefing);
    },
    worker: (turn) =>
      scripted({
        [HELLO]: helloSteps,
        "Add a line": [call("edit", { path: "hello.txt", old: "。", new: "。\nHello" }), finish("Added the line.")],
        Thanks: [finish()],
        weather: turn.text.startsWith("Request")
          ? [call("write", { path: "weather.html", content: "Sun" }), finish("Built the page.")]
          : handBack,
        drop: handBack,
        Paint: [call("ask", { question: "Which colour?", options: ["Red", "Blue"] })],
        Blue: [finish("It is blue.")],
        "Take your time": [() => late.passed.then(() => finish(`It took a while. ${HOSTILE}`))],
        "Still there": [finish(`Still here. ${HOSTILE}`)],
      })(turn),
  });
  const mine = scriptedAgent({
    Sign: [{ say: "I will sign it." }, { run: "echo signed | tee card.txt" }, { waitFor: "never" }],
    Wave: [{ say: "I have waved." }],
  });
  const settings = { ...DARK, "superagent.agents": { mine } };
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url }, settings });
  const window = await editor.openWindow();
  const { page, board } = window;
  await window.showBoard();

  await window.chat(HELLO, new RegExp(`Received as ticket[^]*hello.txt reads: ${GREETING}`));
  await window.chat("Add a line to that file", "Added the line.");
  const [hello] = await editor.cli.json("tickets");
  expect(readText(hello.worktree, "hello.txt")).toBe(`${GREETING}\nHello`);
  await window.chat("Thanks", "Nothing to do.");
  await window.screenshot("chat 1 follow-ups");
  await window.chat("Also build a weather page", /Received as ticket[^]*Built the page/);
  await expect.poll(() => statuses(editor)).toEqual(["done", "done"]);

  await window.newChat();
  await window.chat("/new Paint the door", "Which colour?");
  await window.screenshot("chat 2 question");
  await page.locator(".interactive-session-followups").getByText("Blue").click();
  await sees(page.locator(".chat-most-recent-response"), "It is blue.");
  await window.chat("Please drop this one", "is stopped");
  await window.chat("And the footer too", "a message does not restart it");
  await window.chat("/tickets", /stopped Paint the door[^]*done Also build a weather page/);
  await window.screenshot("chat 3 stopped");
  await window.chat("/resume", "is resumed");
  const hostile = await window.chat(`/to ${hello.id.slice(0, 5)} Still there?`, /Still here.[^]*fine/);
  expect(await hostile.locator(".value").locator('img, b, a[data-href^="command:"]').count()).toBe(0);
  await window.chat("/stop beefbeef", "No ticket has an id");
  await window.chat("/remember Use pnpm.", "Saved as note N1.");
  await window.chat("/as docs Explain it", 'There is no specialist "docs"');

  await window.newChat();
  await sees(await window.startChat("Take your time"), "Received as ticket");
  await page.keyboard.press("Control+Escape");
  await page.locator(".chat-response-loading").waitFor({ state: "detached" });
  expect((await statuses(editor)).at(-1)).toBe("running");
  late.open();
  await window.toast("It took a while.").waitFor();
  expect(await window.toast("It took a while.").locator(".notification-list-item-message a").count()).toBe(0);
  await window.screenshot("chat 4 late result");
  await window.command("Notifications: Clear All Notifications");
  await window.chat("/stop", "is stopped");
  expect(await statuses(editor)).toEqual(["done", "done", "done", "stopped"]);

  await window.chat("/agent mine Wave", /Its agent is mine[^]*I have waved/);
  await board.getByLabel("Agent", { exact: true }).selectOption("mine");
  await window.screenshot("agent 1 choice");
  await window.send("Sign the card");
  await sees(window.row("Sign the card"), /running.*mine/);
  await window.row("Sign the card").click();
  await sees(
    board.locator(".ticket"),
    /agent mine[^]*Sent to the agent mine[^]*I will sign it[^]*execute\s+echo signed/,
  );
  await window.showTask("echo signed");
  await sees(
    page.locator(".terminal-wrapper.active .xterm-rows"),
    /the agent mine[^]*● execute echo signed[^]* signed/,
  );
  await window.screenshot("agent 2 running");
  await clickButton(board, "Stop");
  await clickButton(board, "Retry with Another Agent or Model");
  await sees(page.locator(".quick-input-list"), /mine\s*has this ticket now/);
  await window.screenshot("agent 3 retry");
  await window.pick("Superagent's own Worker");
  await sees(board.locator(".heading"), /done/);
  expect((await editor.cli.json("tickets")).at(-1)).toMatchObject({ agent: null, evidence: expect.anything() });
});

test("stopping from Chat, the task, the palette and the board, resuming, and a reload in mid-work", async () => {
  const pids = join(scratchFolder(), "pids");
  const { url } = await startModel({
    router({ triggers: [{ id, thread }], tickets }) {
      const ticket = tickets.find((one) => one.thread === thread)?.id;
      return decide({ trigger: id, action: ticket ? "attach" : "accept", ticket });
    },
    worker: ({ step }) =>
      step < 5
        ? call("start", { command: `echo run ${step}; ${sleeper(pids)}`, wait: 600 })
        : finish("The build is done."),
  });
  // With no sandbox, the commands' process ids are those of this machine.
  const editor = await startEditor({ env: { SUPERAGENT_BASE_URL: url, SUPERAGENT_SANDBOX: "off" }, settings: DARK });
  const window = await editor.openWindow();
  const { board } = window;
  const running = (count) =>
    expect.poll(() => pidsIn(pids).map(isAlive)).toEqual([...Array(count - 1).fill(false), true]);
  const stopped = async () => {
    await expect.poll(() => statuses(editor)).toEqual(["stopped"]);
    expect(pidsIn(pids).filter(isAlive)).toEqual([]);
  };
  await window.showBoard();
  await sees(await window.startChat("Run the long build"), "Received as ticket");
  await running(1);
  await window.showTask("echo run 0");
  // VS Code saves a chat every few seconds, and a reload does not wait for that.
  await expect.poll(() => filesHolding(join(editor.folder, "data/User"), "(chat:")).not.toEqual([]);
  await window.command("Developer: Reload Window");
  await running(2);
  expect(await statuses(editor)).toEqual(["running"]);
  await window.showTask("echo run 1");
  await window.screenshot("task after a reload");
  await window.chat("/stop", "is stopped");
  await stopped();
  await window.chat("And faster", "a message does not restart it");
  await window.screenshot("chat after a reload");

  await window.command("Superagent: Resume Ticket");
  await window.pick("Run the long build");
  await running(3);
  await window.showTask("echo run 2");
  await window.command("Tasks: Terminate Task");
  await window.pick("Run the long build");
  await stopped();
  await window.row("Run the long build").click();
  await window.screenshot("stopped ticket");
  await board.getByRole("button", { name: "Resume" }).click();
  await running(4);
  await window.command("Superagent: Stop Ticket");
  await window.pick("Run the long build");
  await stopped();
  await board.getByRole("button", { name: "Resume" }).click();
  await running(5);
  await board.getByRole("button", { name: "Stop" }).click();
  await stopped();
  await board.getByRole("button", { name: "Resume" }).click();
  await sees(board.locator(".conversation"), "The build is done.");
  expect((await editor.cli.json("replies")).filter(({ text }) => text.includes("is stopped. Its work"))).toHaveLength(
    4,
  );
});
