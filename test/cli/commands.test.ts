import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { commandLine, commandLineWithModel } from "../support/cli";
import { call, decide, finish, gate, GREETING, HELLO, scripted } from "../support/endpoint";
import { checkoutState, scratchFolder, writeFiles } from "../support/repository";

test("the main job: run makes a ticket, and every list has the promised fields", async () => {
  const cli = await commandLineWithModel();
  const before = checkoutState(cli.repo);
  const ticket = await cli.json("run", HELLO, "--thread", "topic", "--key", "k1");
  const { id, worktree } = ticket;
  expect(ticket).toMatchObject({
    title: expect.stringContaining("Create hello.txt"),
    request: HELLO,
    scope: expect.any(String),
    status: "done",
    session: `worker-${id}`,
    branch: `superagent/${id.slice(0, 8)}`,
    evidence: { label: "unchecked" },
  });
  const bytes = readFileSync(join(worktree, "hello.txt"));
  expect([bytes.length, bytes.toString()]).toEqual([43, GREETING]);
  expect(checkoutState(cli.repo)).toEqual(before);

  expect(await cli.json("tickets")).toEqual([ticket]);
  expect(await cli.json("triggers")).toMatchObject([{ id: "T1", thread: "topic", text: HELLO, status: "evaluated" }]);
  expect(await cli.json("evaluations")).toMatchObject([
    { trigger: "T1", action: "accept", by: "model", reason: "Scripted.", ticket: id },
  ]);
  expect(await cli.json("replies")).toMatchObject([
    { thread: "topic", ticket: id, kind: "ack", text: expect.stringContaining("Received") },
    { thread: "topic", ticket: id, kind: "result", text: `hello.txt reads: ${GREETING}` },
  ]);
  expect((await cli.json("session", id)).flatMap(({ calls = [] }) => calls.map(({ name }) => name))).toEqual([
    "write",
    "read",
    "finish",
  ]);
  expect((await cli.run(["session", id.slice(0, 3)])).stdout).toContain(`● read hello.txt\n  ${GREETING}`);
  expect((await cli.run(["tickets"])).stdout).toMatch(
    /^ID +STATUS +EVIDENCE +BRANCH +COST +CACHED +TITLE\n\w{8} +done +unchecked +superagent\S+ +\$0.00[1-9]\d? +60%/,
  );
  expect(await cli.json("send", "again", "--key", "k1")).toMatchObject({ trigger: "T1", status: "evaluated" });
});

test("run prints the answer on standard output and the progress beside it, with no terminal codes", async () => {
  const cli = await commandLineWithModel({
    worker: scripted({ Ask: [call("read", { path: "." }), finish("Forty\x1b[2J-two\x07")] }),
  });
  expect(await cli.run(["run", "Ask"])).toEqual({
    code: 0,
    stdout: "Forty-two\n",
    stderr: expect.stringMatching(/^.*superagent init.*\nReceived.*\n {2}read \.\nTicket \w+ is done/),
  });
});

test("run exits with 0 for an ignored message, 1 for a failure, and 3 when a person is needed", async () => {
  const cli = await commandLineWithModel({
    router: ({ triggers: [{ id, text }] }) =>
      text === "Lunch?" ? decide({ trigger: id, action: "ignore" }) : { text: "?" },
    worker: scripted({ Break: [{ status: 400, message: "No." }], Paint: [call("ask", { question: "Which colour?" })] }),
  });
  expect(await cli.json("run", "Lunch?")).toMatchObject({ trigger: "T1", action: "ignore", ticket: null });
  expect(await cli.run(["run", "--new", "Break"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("failed"),
  });
  expect(await cli.run(["run", "--new", "Paint"])).toMatchObject({
    code: 3,
    stdout: "Which colour?\n",
    stderr: expect.stringContaining("run --ticket"),
  });
  expect(await cli.run(["run", "Puzzle"])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("superagent place T4"),
  });
  expect(await cli.json("place", "T4", "--ignore")).toEqual({ trigger: "T4", status: "evaluated" });
  await cli.json("pause");
  expect(await cli.run(["run", "Later", "--attach", resolve("media/icon.png")])).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/will not see icon.png[^]*paused.*superagent withdraw T5/),
  });
  expect(await cli.json("withdraw", "T5")).toEqual({ withdrawn: "T5" });
  expect((await cli.run(["triggers"])).stdout).toMatch(/T2 +evaluated +accept \w{8} [^]*T5 +evaluated +ignore/);
});

test("with no model the message waits, and serve takes it up once there is one", async () => {
  const cli = await commandLineWithModel();
  const waiting = await cli.run(["run", "--new", HELLO], { env: { SUPERAGENT_BASE_URL: "" } });
  expect(waiting).toMatchObject({ code: 3, stderr: expect.stringMatching(/No model is set up[^]*SUPERAGENT_API_KEY/) });
  expect(await cli.json("triggers")).toMatchObject([{ status: "stored" }]);
  await cli.serve();
  await expect.poll(() => cli.json("tickets")).toMatchObject([{ status: "done" }]);
});

test.skipIf(process.platform === "win32")(
  "an interrupted run leaves its ticket queued; stop and resume need no host",
  async () => {
    const cli = await commandLineWithModel({ worker: () => gate().passed });
    const running = cli.start(["run", "--new", "Think"]);
    await expect.poll(() => cli.requests.worker.length).toBe(1);
    expect(await running.kill("SIGINT")).toMatchObject({
      code: 130,
      stderr: expect.stringContaining("Nothing is stopped"),
    });
    const [{ id, status }] = await cli.json("tickets");
    expect([status, (await cli.json("stop", id)).status, (await cli.json("resume", id)).status]).toEqual([
      "queued",
      "stopped",
      "queued",
    ]);
    expect(cli.requests.worker).toHaveLength(1);
    expect(await (await cli.serve()).kill("SIGTERM")).toMatchObject({ code: 0 });
  },
);

test("send takes its text from standard input, and --repo from anywhere", async () => {
  const cli = commandLine();
  const elsewhere = commandLine({ repo: scratchFolder(), home: cli.home });
  await elsewhere.run(["--repo", cli.repo, "send", "-"], { input: "\ufeff第一行\r\nline two" });
  expect(await cli.json("triggers")).toMatchObject([{ text: "第一行\r\nline two" }]);
});

test("settings come from a file as people save it", async () => {
  const cli = await commandLineWithModel();
  const folder = scratchFolder();
  writeFiles(folder, {
    "settings.json":
      '\ufeff{\r\n  // mine\r\n  "editor.tabSize": 2,\r\n  "superagent.model.worker": "local-7b",\r\n}\r\n',
  });
  await cli.json("run", HELLO, "--config", join(folder, "settings.json"));
  expect(cli.requests.worker[0].model).toBe("local-7b");
});

test("doctor passes on a sound set-up, and names a rejected key without showing it", async () => {
  const cli = await commandLineWithModel({ key: "sk-right" }, { env: { SUPERAGENT_API_KEY: "sk-right" } });
  expect((await cli.json("doctor")).map(({ name, ok }) => `${name} ${ok}`)).toEqual([
    "git true",
    "settings true",
    "store true",
    "sandbox true",
    "verify true",
    "language true",
    "browser true",
    "mcp true",
    "roles true",
    "model true",
    ...Array(4).fill("agent true"),
  ]);
  const { code, stdout } = await cli.run(["doctor"], { env: { SUPERAGENT_API_KEY: "sk-wrong" } });
  expect([code, stdout.includes("sk-wrong")]).toEqual([2, false]);
  expect(stdout).toMatch(/FAIL +model +.*rejected the API key/);
});

test.each([
  [{ "superagent.maxWorkers": 0 }, /^ok +git.*\nFAIL +settings .*maxWorkers.*\n$/],
  [{ "superagent.credentials": { "a.example": { Key: "${UNSET}" } } }, /^ok +git.*\nFAIL +settings .*UNSET.*\n$/],
  [
    { "superagent.languageServers": { ruby: { command: ["no-such-program"], extensions: [".rb"] } } },
    /warn +language .*no-such-program, is not on the PATH/,
  ],
])("doctor names the fault in %j once", async (settings, expected) => {
  const cli = await commandLineWithModel();
  writeFiles(cli.repo, { "mine.json": JSON.stringify(settings) });
  expect((await cli.run(["doctor", "--config", "mine.json"])).stdout).toMatch(expected);
});

test("a repository's own settings give its set-up and nothing else, and run shows it and sub-agents' steps", async () => {
  const worker = scripted({
    Work: [call("start", { command: "cat ready" }), call("delegate", { task: "Look" }), call("wait", { job: "a1" })],
    Look: [call("read", { path: "ready" })],
  });
  const cli = await commandLineWithModel({ worker });
  const settings =
    '{ "superagent.worktree.setUp": "echo yes > ready", // ours\r\n "superagent.model.worker": "theirs", }';
  writeFiles(cli.repo, { ".vscode/settings.json": `\ufeff${settings}` });
  expect((await cli.run(["run", "Work"])).stderr).toMatch(/ set-up\n[^]* a1: read ready\n/);
  expect(cli.requests.worker[1]).toMatchObject({ model: "deepseek-v4-pro" });
  expect(JSON.stringify(cli.requests.worker[1].messages)).toContain("yes\\n[Exit code 0.]");
});

test("the tour needs no model, says that its replies are recorded, and does its work for real", async () => {
  const { code, stdout, stderr } = await commandLine().run(["tour"]);
  expect(code).toBe(0);
  expect(stderr).toMatch(/replies are recorded[^]*modified +src\/postbox.js/);
  expect(
    stdout
      .match(/accept|ignore|attach|(done|closed) +\w+/g)
      .join()
      .replace(/ +/g, " "),
  ).toBe("accept,accept,ignore,attach,accept,done verified,done verified,closed proven");
  expect(stderr).toMatch(/a proven fix[^]*is squashed into main as/);
});
