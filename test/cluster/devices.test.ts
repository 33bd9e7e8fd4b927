import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startCluster } from "../support/cluster";
import { call, finish, scripted, write } from "../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../support/processes";
import { filesHolding, git, readText, scratchFolder, writeFiles } from "../support/repository";

const SECRET = "zyzzyva";

test("tickets outlive a revoked or retired device and Temporal, and an erasure waits for no device", async () => {
  const pids = join(scratchFolder(), "pids");
  const worker = scripted({
    Secret: [write("secret.txt", SECRET), finish(SECRET)],
    Paint: [write("paint.txt", "Red")],
    Draft: [write("draft.txt", "Draft"), call("ask", { question: "Which colour?" })],
    Blue: [call("read", { path: "draft.txt" }), ({ results }) => finish(results[0])],
    Build: [call("start", { command: sleeper(pids), wait: 600 }), finish("Built.")],
  });
  const cluster = await startCluster({ worker });
  await cluster.hub();
  const [ada, bo] = [await cluster.person("ada"), await cluster.person("bo")];
  const laptop = await cluster.machine("laptop", { key: ada.key, settings: { "superagent.device.people": ["*"] } });
  const desk = await cluster.machine("desk", { key: bo.key, settings: {} });
  const [deskProcess] = await Promise.all([desk.start(), laptop.start(), cluster.loop()]);
  const database = () => cluster.database.open();
  const countCopies = async () =>
    (await (await database()).query("SELECT name FROM superagent_blobs WHERE name LIKE 'result-%'")).length;
  const sendAndWait = async (person, request, status = "done") => {
    await person.send(request);
    await expect.poll(() => person.ticket(request)).toMatchObject({ status });
    return person.ticket(request);
  };
  const [bos, adas, paint] = await Promise.all([
    sendAndWait(bo, "Secret one"),
    sendAndWait(ada, "Secret two"),
    sendAndWait(bo, "Paint"),
  ]);
  await expect.poll(countCopies, { interval: 500 }).toBe(3);

  // Revoking names the tickets that it cuts off.
  const revoked = await cluster.admin.run(["token", "revoke", "bo", "--json"]);
  expect(
    JSON.parse(revoked.stdout)
      .tickets.map(({ id }) => id)
      .sort(),
  ).toEqual([bos.id, paint.id].sort());
  expect(revoked.stderr).toContain("superagent retire bo/desk --from-results");
  await deskProcess.ended;

  expect(await ada.call("erasure", { ticket: bos.id })).toMatchObject({ offline: ["bo/desk"] });
  for (const { id } of [bos, adas]) await ada.call("erase", { ticket: id });
  const rows = await (await database()).query("SELECT record FROM superagent_records");
  expect(rows.filter(({ record }) => record.includes(SECRET))).toEqual([]);
  expect([await countCopies(), existsSync(bos.worktree), existsSync(adas.worktree)]).toEqual([1, true, false]);

  // The hub's copy of a result stands in for a device that cannot connect.
  await expect(ada.call("retire", { device: "desk" })).rejects.toThrow("The devices are ada/laptop, bo/desk.");
  await expect(ada.call("retire", { device: "bo/desk" })).rejects.toThrow("--from-results");
  expect(await ada.cli.json("retire", "bo/desk", "--from-results")).toMatchObject({
    moved: [{ ticket: paint.id, to: "ada/laptop", files: "result" }],
    left: [],
  });
  await ada.cli.json("merge", paint.id);
  expect(readText(cluster.repo, "paint.txt")).toBe("Red");

  const same = { key: await cluster.token("bo"), repo: desk.repo, home: desk.home };
  await (await cluster.machine("desk", same)).start();
  expect([filesHolding(desk.home, SECRET), git(desk.repo, "for-each-ref", `refs/**/${bos.id.slice(0, 8)}*`)]).toEqual([
    [],
    "",
  ]);

  // A device that is online hands over all of a ticket's files, also those that were changed by hand.
  const draft = await sendAndWait(ada, "Draft", "waiting");
  writeFiles(draft.worktree, { "draft.txt": "By hand" });
  expect((await ada.cli.run(["tickets"])).stdout).toMatch(/waiting +ada +ada\/laptop .*Draft\n {2}Which colour\?/);
  expect(await ada.call("retire", { device: "ada/laptop" })).toMatchObject({
    left: [{ reason: expect.stringContaining("No other device") }],
  });
  await ada.call("retire", { device: "bo/desk", undo: true });
  expect(await ada.call("retire", { device: "ada/laptop" })).toMatchObject({
    moved: [{ to: "bo/desk", files: "all" }],
  });
  expect(existsSync(draft.worktree)).toBe(false);
  await ada.send("Blue", { directive: { action: "attach", ticket: draft.id } });
  await expect
    .poll(() => ada.ticket("Draft"))
    .toMatchObject({ status: "done", worktree: expect.stringContaining(desk.home) });
  expect((await ada.replies()).at(-1).text).toContain("By hand");

  // Without Temporal a ticket says why it waits and keeps its command, and a stop still works.
  await ada.send("Build");
  await expect.poll(() => pidsIn(pids)).toHaveLength(1);
  await cluster.temporal.stop();
  await expect
    .poll(() => ada.ticket("Build"))
    .toMatchObject({ device: "bo/desk", reason: expect.stringContaining("Temporal") });
  expect((await ada.cli.run(["needs"])).stderr).toContain("Temporal does not answer");
  expect(pidsIn(pids).map(isAlive)).toEqual([true]);
  const { id } = await ada.ticket("Build");
  expect(await ada.call("stop", { ticket: id })).toMatchObject({ status: "stopped" });
  expect(pidsIn(pids).map(isAlive)).toEqual([false]);
  await ada.call("resume", { ticket: id });
  await cluster.temporal.start();
  await expect.poll(() => ada.ticket("Build")).toMatchObject({ status: "done", reason: null });
  expect((await ada.call("status")).alerts).toEqual([]);

  const decisions = await ada.call("decisions");
  expect(new Set(decisions.map(({ by }) => by))).toEqual(new Set(["ada"]));
  expect(decisions.map(({ action }) => action).join(" ")).toBe(
    "erased erased retired moved merged retired reinstated moved stopped resumed",
  );
});
