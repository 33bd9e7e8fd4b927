import { expect, test } from "vitest";
import { call, finish, scripted, write } from "../../support/endpoint";
import { NEW, startSuperagent, to } from "../../support/runtime";

async function busyDay() {
  const app = await startSuperagent({
    worker: scripted({
      Change: [write("a.txt", "a"), finish("Changed.")],
      Explain: [finish("Because.")],
      Break: [{ status: 400, message: "No." }],
      Paint: [call("ask", { question: "Which colour?" })],
    }),
  });
  const tickets = {};
  for (const text of ["Change", "Explain", "Break", "Paint"]) tickets[text] = await app.ticket(text, NEW);
  return { app, tickets };
}

test("one list has what holds up work first, oldest first, and sends each row once", async () => {
  const { app, tickets } = await busyDay();
  const { ids, rows, revision } = await app.call("needs");
  expect(rows.map(({ kind, title }) => `${kind} ${title}`)).toEqual([
    "failure Break",
    "answer Paint",
    "review Change",
    "review Explain",
  ]);
  await expect(app.call("dismiss", { need: ids[1] })).rejects.toThrow("Work waits for this");
  await app.call("dismiss", { need: ids[0] });
  await app.run("Change more", to(tickets.Change));
  expect(await app.call("needs", { known: ids, since: revision })).toMatchObject({
    ids: [ids[1], ids[3], ids[2]],
    rows: [{ id: ids[2] }],
  });
});

test("an answer that has been read in full needs no review, and a change still does", async () => {
  const { app } = await busyDay();
  await app.call("take", { replies: (await app.list("replies")).map(({ id }) => id), whole: true });
  expect((await app.call("needs")).rows.map(({ title }) => title)).toEqual(["Break", "Paint", "Change"]);
});

test("the recap and the overview count what happened, and the overview can be searched", async () => {
  const { app, tickets } = await busyDay();
  expect(await app.call("recap", { since: tickets.Change.movedAt + 1 })).toEqual({
    created: 3,
    done: 1,
    failed: 1,
    closed: 0,
  });
  await app.run("Blue", to(tickets.Paint));
  const overview = await app.call("overview", { days: 1 });
  expect(overview).toMatchObject({ matching: 4, delivered: 3, interruptions: 1 });
  expect(overview.days.reduce((sum, { spend }) => sum + spend.calls, 0)).toBe(6);
  expect(overview.tickets[0].stretches.map(({ status }) => status).filter((status) => status !== "queued")).toEqual([
    "running",
    "waiting",
    "running",
  ]);
  const titles = async (filter) =>
    (await app.call("overview", { days: 1, ...filter })).tickets.map(({ title }) => title);
  expect([
    await titles({ words: "AIN" }),
    await titles({ words: "ain p%" }),
    await titles({ status: "failed" }),
  ]).toEqual([["Paint", "Explain"], [], ["Break"]]);
});
