import { expect, test } from "vitest";
import { systemClock } from "../../../src/adapters/clock";
import { openStoreFolder } from "../../../src/adapters/disk/store-folder";
import { checkProposals } from "../../../src/core/router/guard";
import { receiveLocalMessage } from "../../../src/core/router/intake/local-message";
import { Journal } from "../../../src/store/journal";
import { scratchFolder } from "../../support/repository";

async function withTickets(...ids) {
  const { journal: log, viewCache } = await openStoreFolder(scratchFolder(), "");
  const journal = await Journal.open(log, viewCache, systemClock);
  await journal.commit((transaction) => {
    const { id } = receiveLocalMessage(transaction, {
      channel: "cli",
      key: "1",
      place: "team",
      thread: "first",
      from: "dev-a",
      text: "Fix the export",
    });
    for (const ticket of ids) {
      transaction.emit(
        { type: "ticket.created", ticket, trigger: id, title: "Export", scope: "" },
        ...["first", "issue-142", "chat-7"].map((thread) => ({ type: "ticket.addressed", ticket, thread, askers: [] })),
      );
    }
  });
  return journal.view;
}

test.each([
  ["the same thread", { thread: "first" }, true],
  ["its requester", { from: "dev-a" }, true],
  ["its place", { place: "team" }, true],
  ["its id", { text: "On abc123, do more" }, true],
  ["its branch", { text: "见 superagent/abc12345。" }, true],
  ["the issue that its thread is named after", { text: "On issue #142, do more" }, true],
  ["that issue with no sign", { text: "Issue 142 needs more" }, true],
  ["the end of that number", { text: "See #42" }, false],
  ["the number of a thread that is no issue", { text: "See #7" }, false],
  ["a similar topic", { text: "Fix the other export" }, false],
])("is %s a link?", async (_name, change, ok) => {
  const trigger = { id: "T2", thread: "second", from: "dev-b", place: "elsewhere", text: "Hello", ...change };
  const view = await withTickets("abc123456789");
  for (const action of ["attach", "stop"])
    expect(checkProposals(view, trigger, [{ action, reason: "", ticket: "abc1" }]).ok).toBe(ok);
});

test("a refusal tells the model what it may do instead, and a person what has happened", async () => {
  const trigger = { id: "T2", thread: "second", from: "dev-b", place: "elsewhere", text: "Hello" };
  const view = await withTickets("abc123456789");
  const refusal = (change, action) =>
    checkProposals(view, { ...trigger, ...change }, [{ action, reason: "", ticket: "abc1" }]);
  expect(refusal({}, "attach")).toMatchObject({
    problem: expect.stringMatching(/Nothing links.*Use "accept".*"ignore"/),
    forPerson: expect.stringMatching(/^The Router took this message to be about ticket abc12345,/),
  });
  expect(refusal({ overheard: true }, "attach").problem).toMatch(/Use "ignore".$/);
  expect(refusal({ thread: "first", handedBack: { ticket: "abc123456789" } }, "attach").problem).toContain('"stop"');
});

test("any unique prefix names a ticket, and an ambiguous one lists the choices", async () => {
  const view = await withTickets("abc123456789", "abd000000000");
  expect(view.tickets.getByPrefix("ABC").id).toBe("abc123456789");
  expect(() => view.tickets.getByPrefix("ab")).toThrow(
    /abc123456789 \(Export\), abd000000000 \(Export\). Give more of the id/,
  );
  for (const name of ["", "%", "f"])
    expect(() => view.tickets.getByPrefix(name)).toThrow("No ticket has an id that starts with");
});
