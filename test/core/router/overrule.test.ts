import { expect, test } from "vitest";
import { call, decide, finish } from "../../support/endpoint";
import { startSuperagent, to } from "../../support/runtime";

const PARTS = ["Paint the door", "Mend the roof", "Mow the lawn"];
const ask = () => call("ask", { question: "Which?" });
const heard = async (app, ticket) =>
  (await app.session(ticket)).filter(({ kind }) => kind === "message").map(({ text }) => text);

test("each Worker of a split message is told its part, and overruling one part leaves the others", async () => {
  const app = await startSuperagent({
    router: () => decide(...PARTS.map((title) => ({ trigger: "T1", action: "accept", title }))),
    worker: ask,
  });
  await app.send("Paint the door, mend the roof and mow the lawn");
  await expect.poll(app.statuses).toEqual(["waiting", "waiting", "waiting"]);
  const [, roof, lawn] = await app.list("evaluations");
  const place = ({ id }, placement) => app.call("place", { trigger: "T1", evaluation: id, placement });
  await place(roof, { action: "ignore" });
  await expect.poll(async () => (await app.statuses())[1]).toBe("stopped");
  expect(await app.decisions()).toEqual(["T1 accept model", "T1 accept model", "T1 ignore human"]);
  expect(await app.statuses()).toEqual(["waiting", "stopped", "waiting"]);
  expect((await app.list("evaluations")).at(-1).part).toBe("Mend the roof");
  await expect(place(roof, { action: "accept" })).rejects.toThrow("no longer holds");

  const tickets = await app.list("tickets");
  expect(await heard(app, tickets[0])).toEqual([expect.stringContaining("Your part: Paint the door")]);
  await expect(place(lawn, to(tickets[0]).directive)).rejects.toThrow("already");
  const other = await app.ticket("Tend the garden", { directive: { action: "accept" } });
  await place(lawn, to(other).directive);
  await expect.poll(async () => (await heard(app, other))[1]).toContain("Your part: Mow the lawn");
  await expect.poll(app.statuses).toEqual(["waiting", "stopped", "stopped", "waiting"]);
});

test("overruling a stop resumes its ticket, unless something else has stopped it too", async () => {
  const app = await startSuperagent({ worker: ({ text }) => (text.includes("stop") ? finish("Understood.") : ask()) });
  const ticket = await app.ticket("Name the button");
  await app.run("stop", to(ticket));
  await app.call("place", { trigger: "T2", placement: to(ticket).directive });
  await expect.poll(() => app.said("result")).toEqual(["Understood."]);
  expect(await app.said("notice")).toContainEqual(expect.stringContaining("is resumed"));

  await app.call("stop", { ticket: ticket.id });
  await app.run("stop", to(ticket));
  await app.call("place", { trigger: "T3", placement: { action: "ignore" } });
  expect(await app.statuses()).toEqual(["stopped"]);
  expect(await app.said("notice")).toContainEqual(expect.stringContaining("stays stopped"));
});
