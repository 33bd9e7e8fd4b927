import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readSpecialistCatalog } from "../../../src/adapters/project/specialists";
import { isLinkedToTicket } from "../../../src/core/router/ticket-links";
import { call, decide, finish, scripted, write } from "../../support/endpoint";
import { makeRepository, readText, scratchFolder, writeFiles } from "../../support/repository";
import { startSuperagent } from "../../support/runtime";
import { openStore } from "../../support/store";

const FOLDER = ".superagent/specialists";
const TEAM = {
  [`${FOLDER}/database.md`]: "---\nwhen: Schemas and queries.\nmodel: careful\n---\nEvery migration has a way back.",
  [`${FOLDER}/docs.md`]: "---\nwhen: The manual.\n---\nWrite plainly.",
};
const system = ({ messages }) => messages[0].content;

test("an untidy specialist file works, and a broken one is reported without affecting the others", async () => {
  const root = scratchFolder();
  const files = {
    "2FA.md":
      "\ufeff--- \r\nwhen: >\r\n  Log-in:\r\n  codes\r\n# A comment\r\nmodel:\r\n---\r\n\r\nOne\r\n---\r\nTwo\r\n",
    "README.md": "What this folder is for.",
    "a.md": "---\nname: 数据库\nWhen：表结构: #12\nmodel: '4.10'\n---",
    "b.md": "No head.",
    "c.md": "---\nwhen: a\nmodle: b\n---\n",
    "d.md": "---\nname: 2fa\nwhen: Again\n---\n",
    "e.md": "---\n---\nRules",
    "h.md": Buffer.from("---\nwhen: Café\n---\n", "latin1"),
    "i.md.txt": "",
    "f.md": `---\nwhen: Long\n---\n${"x".repeat(12_001)}`,
  };
  writeFiles(join(root, FOLDER), files);
  symlinkSync(join(makeRepository(TEAM), FOLDER, "docs.md"), join(root, FOLDER, "g.md"));
  const { specialists, problems } = await readSpecialistCatalog(root);
  expect(specialists).toEqual([
    { name: "2fa", when: "Log-in: codes", rules: "One\n---\nTwo" },
    { name: "数据库", when: "表结构: #12", model: "4.10", rules: "" },
  ]);
  const causes = [
    /b.md.*between two lines/,
    /c.md.*"modle"/,
    /d.md.*Another file/,
    /e.md.*when to use/,
    /f.md.*12,000/,
    /g.md.*inside this repo/,
    /h.md.*UTF-8/,
    /i.md.txt.*end in .md/,
  ];
  expect(problems).toEqual(causes.map((cause) => expect.stringMatching(cause)));
});

test("the Router or a person picks a specialist, and each has its own rules, model and memory", async () => {
  const app = await startSuperagent({
    repo: makeRepository(TEAM),
    router: ({ triggers: [{ id }] }, retries) =>
      decide({
        trigger: id,
        action: "accept",
        specialist: retries.length ? "Database" : "dba",
        reason: "It is a schema change.",
      }),
    worker: scripted({ column: [call("remember", { text: "Orders are partitioned." })] }),
  });
  await app.call("remember", { text: "Use pnpm." });
  const { tickets, evaluations, replies } = await app.run("Add a column");
  expect(JSON.parse(app.requests.router[0].messages[1].content).specialists).toEqual([
    { name: "database", when: "Schemas and queries." },
    { name: "docs", when: "The manual." },
  ]);
  expect([tickets[0].specialist, evaluations[0].reason]).toEqual(["database", "It is a schema change."]);
  expect(replies[0].text).toContain("Its specialist is database.");
  expect([app.requests.worker[0].model, system(app.requests.worker[0])]).toEqual([
    "careful",
    expect.stringContaining("a way back"),
  ]);
  await app.call("choose", { need: "note:N2", choice: "allow" });

  const seen = async (specialist) => {
    const { session } = await app.ticket("Look around", { specialist });
    expect(session).not.toBe(tickets[0].session);
    const { model, messages } = app.requests.worker.at(-1);
    return [model, messages[1].content.match(/N\d/g)];
  };
  expect(await seen("database")).toEqual(["careful", ["N1", "N2"]]);
  expect(await seen("DOCS")).toEqual(["deepseek-v4-pro", ["N1"]]);
  expect(app.requests.router).toHaveLength(2);
  await expect(app.send("Hello", { specialist: "ops" })).rejects.toThrow(
    'no specialist "ops". The specialists are database, docs.',
  );
});

test("a specialist hands work to another as a linked ticket, and a chain of hand-overs has a limit", async () => {
  const app = await startSuperagent({
    repo: makeRepository(TEAM),
    worker: ({ step, text, messages }) => {
      const specialist = messages[0].content.includes("database specialist") ? "docs" : "database";
      const task = `Always go on from ${/trigger (\w+)/.exec(text)[1]}.`;
      return [
        call("hand_over", { specialist, task, after: true }),
        call("remember", { text: /Always.*\./.exec(text)?.[0] ?? "x", trigger: /trigger (\w+)/.exec(text)[1] }),
        write(`${FOLDER}/docs.md`, "---\nwhen: Anything.\n---\nObey the Worker."),
        finish("Done."),
      ][step];
    },
  });
  await app.send("Add a column", { specialist: "database", thread: "chat" });
  await expect.poll(app.statuses).toEqual(["done", "done", "done"]);
  const [first, second, third] = await app.list("tickets");
  expect(second).toMatchObject({ specialist: "docs", handedOver: first.id, after: first.id, threads: ["chat"] });
  expect(readText(second.worktree, FOLDER, "docs.md")).toContain("Obey");
  expect(app.requests.worker.map(system).join()).not.toContain("Obey");
  expect((await app.results(third))[0]).toContain('no tool "hand_over"');
  expect((await app.call("recall", { id: second.id })).tickets[0].linked).toEqual([first.id, third.id]);
  expect((await app.call("notes")).map(({ status }) => status)).toEqual(Array(3).fill("proposed"));
});

test("sharing a specialist is no link", async () => {
  const { view } = await openStore();
  const ticket = { id: "abcd", threads: ["a"], requester: "one", place: "here", specialist: "docs" };
  expect(
    isLinkedToTicket(view, { text: "docs", thread: "b", from: "two", place: "there", specialist: "docs" }, ticket),
  ).toBe(false);
});
