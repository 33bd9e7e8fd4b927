import { expect, test } from "vitest";
import { call, scripted } from "../../support/endpoint";
import { NEW, startSuperagent, to } from "../../support/runtime";

test("an answer given while routing is paused is listed with its ticket, and a withdrawn one reaches no Worker", async () => {
  const app = await startSuperagent({ worker: scripted({ Paint: [call("ask", { question: "Which colour?" })] }) });
  const ticket = await app.ticket("Paint the door", NEW);
  await app.call("pause", { paused: true });
  const red = await app.send("Red", to(ticket));
  const blue = await app.send("Blue", { thread: ticket.threads[0] });
  await app.send("Something else");
  expect(await app.call("unrouted")).toEqual([
    { trigger: red.id, ticket: ticket.id, excerpt: "Red", waitsFor: "pause" },
    { trigger: blue.id, ticket: ticket.id, excerpt: "Blue", waitsFor: "pause" },
  ]);
  expect(await app.call("withdraw", { trigger: red.id })).toEqual([red.id]);
  await app.call("withdraw", { trigger: "t4" });
  await app.call("pause", { paused: false });
  await app.settled(blue);

  const heard = (await app.session(ticket)).filter(({ kind }) => kind === "message").map(({ text }) => text);
  expect(heard).toEqual([expect.stringContaining("Paint the door"), expect.stringContaining("Blue")]);
  expect(await app.call("unrouted")).toEqual([]);
  expect((await app.list("triggers")).map(({ decisions }) => decisions)).toMatchObject([
    [{ action: "accept", ticket: ticket.id }],
    [{ action: "ignore", by: "human", reason: "Withdrawn before it was routed." }],
    [{ action: "attach", ticket: ticket.id }],
    [{ action: "ignore" }],
  ]);
  await expect(app.call("withdraw", { trigger: blue.id })).rejects.toThrow("no longer waits");
});

test("a thread's requests that wait for a model can be withdrawn, and the last takes the need with it", async () => {
  const app = await startSuperagent({ settings: { "superagent.model.baseUrl": "https://api.deepseek.com" } });
  for (const thread of ["a", "a", "b"]) await app.run("Do it", { thread });
  expect(await app.call("withdraw", { thread: "a" })).toEqual(["T1", "T2"]);
  expect(await app.needs()).toMatchObject([{ kind: "model" }]);
  await app.call("withdraw", { thread: "b" });
  expect(await app.needs()).toEqual([]);

  app.setUp({});
  await app.run("Do this instead");
  expect((await app.list("tickets")).map(({ title }) => title)).toEqual(["Do this instead"]);
});
