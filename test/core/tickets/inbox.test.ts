import { expect, test } from "vitest";
import { createService } from "../../../src/api/service";
import { createApprovalNeed, createBudgetNeed } from "../../../src/domain/tickets/need";
import { countInboxItems } from "../../../src/core/tickets/inbox-items";
import { CallDeduplicator } from "../../../src/api/call-deduplicator";
import { openStore } from "../../support/store";

const host = (...hosts) => ({ kind: "hosts", hosts });
const command = (text) => ({ kind: "command", command: text, why: "There is no sandbox." });

/** A store in which the test decides what each ticket's Worker does. */
async function openInbox() {
  const store = await openStore();
  const { journal, view } = store;
  const deduplicator = new CallDeduplicator(journal);
  const call = (name, input = {}, person = "user") =>
    createService({ journal, deduplicator }, person).call(name, input);
  const emit = (...events) => journal.commit((transaction) => transaction.emit(...events));
  let count = 0;
  async function create(title, after) {
    const [ticket, trigger] = [String(++count).padStart(12, "0"), view.nextTriggerId];
    const envelope = { id: trigger, key: trigger, channel: "cli", thread: trigger, place: "cli", from: "user" };
    await emit(
      { type: "trigger.stored", envelope, text: title },
      { type: "ticket.created", ticket, trigger, title, scope: title, after: after?.id },
    );
    return view.tickets.get(ticket);
  }
  async function run(title, toProposal) {
    const ticket = await create(title);
    await emit({ type: "ticket.moved", ticket: ticket.id, cause: "start", to: "running" });
    await store.propose(ticket, toProposal(ticket));
    return ticket;
  }
  return {
    ...{ store, view, call, emit, create },
    ask: (title) => run(title, () => ({ kind: "ask", question: "Which?" })),
    fail: (title, reason) => run(title, () => ({ kind: "failed", reason })),
    request: (title, permission) =>
      run(title, ({ id }) => ({ kind: "paused", need: createApprovalNeed(`approval:${title}`, id, permission) })),
    async finish(title) {
      const ticket = await create(title);
      await store.finish(ticket, "Done.", ["a.txt"]);
      return ticket;
    },
    /** Each item as its tickets' titles and how many tickets it holds up. */
    async list(person) {
      const { items } = await call("inbox", {}, person);
      const name = ({ id, ticket }) => (ticket ? view.tickets.get(ticket).title : id);
      return items.map(({ needs, holdsUp }) => `${needs.map(name).join("+")} ${holdsUp}`);
    },
  };
}

test("items are ordered by the tickets that they hold up, and then by age", async () => {
  const inbox = await openInbox();
  await inbox.finish("Old");
  await inbox.finish("New");
  await inbox.ask("Question");
  const base = await inbox.finish("Base");
  await inbox.create("Third", await inbox.create("Second", base));
  for (const title of ["A", "B", "C"]) await inbox.request(title, host("example.com"));
  await inbox.emit({ type: "need.raised", need: createBudgetNeed({ limit: "$5" }) });
  expect(await inbox.list()).toEqual(["budget 6", "A+B+C 3", "Base 2", "Question 1", "Old 0", "New 0"]);
  const titles = (await inbox.call("needs")).rows.map(({ id, title }) => title ?? id);
  expect(titles).toEqual(["budget", "A", "B", "C", "Base", "Question", "Old", "New"]);
});

test("one cause is one item and counts once, and another host, command or error is another item", async () => {
  const inbox = await openInbox();
  await inbox.request("A", host("a.test", "b.test"));
  await inbox.request("B", host("b.test", "a.test"));
  await inbox.request("C", host("a.test"));
  await inbox.request("D", command("npm test"));
  await inbox.request("E", command("npm test"));
  await inbox.request("F", command("npm test; rm -r ~"));
  await inbox.fail("G", "Refused (request req_011CX).");
  await inbox.fail("H", "Refused (request req_022DY).");
  await inbox.fail("I", "The disk is full.");
  await inbox.request("J", { ...command("npm test"), agent: "mine" });
  expect(await inbox.list()).toEqual(["A+B 2", "D+E 2", "G+H 2", "C 1", "F 1", "I 1", "J 1"]);
  expect(countInboxItems(inbox.view, "user")).toBe(7);
});

test("a command in a fork's worktree is never approved together with others", async () => {
  const inbox = await openInbox();
  await inbox.request("Ours", command("npm test"));
  const { id } = await inbox.request("Theirs", command("npm test"));
  const base = { kind: "commit", commit: "1".repeat(40), head: "1".repeat(40), foreign: true };
  await inbox.emit({ type: "ticket.rebased", ticket: id, base });
  expect(await inbox.list()).toEqual(["Ours 1", "Theirs 1"]);
});

test.each(["allow", "deny"])("one %s settles the needs that were shown, and none that came since", async (choice) => {
  const inbox = await openInbox();
  for (const title of ["A", "B", "C"]) await inbox.request(title, command("npm test"));
  const [{ id, needs }] = (await inbox.call("inbox")).items;
  await inbox.request("Late", command("npm test"));
  await inbox.call("choose", { need: "approval:C", choice: "deny" });
  await inbox.call("choose", { need: id, choice, others: needs.map((need) => need.id) });
  const answers = inbox.view.approvalAnswers.all().map(({ id, allowed }) => `${id} ${allowed}`);
  const allowed = choice === "allow";
  expect(answers).toEqual(["approval:C false", `approval:A ${allowed}`, `approval:B ${allowed}`]);
  expect([await inbox.list(), await inbox.call("approvals")]).toEqual([["Late 1"], []]);
  expect(inbox.view.personDecisions.all()).toHaveLength(3);
});

test("an answer is refused as a whole if one of its needs asks for something else", async () => {
  const inbox = await openInbox();
  await inbox.request("A", command("npm test"));
  await inbox.request("B", command("npm publish"));
  const answer = inbox.call("choose", { need: "approval:A", choice: "allow", others: ["approval:B"] });
  await expect(answer).rejects.toThrow("do not all wait for the same thing");
  expect(await inbox.list()).toEqual(["A 1", "B 1"]);
});

test("a postponed item goes behind the rest for that person, until it changes", async () => {
  const inbox = await openInbox();
  await inbox.request("A", host("a.test"));
  const [first, second] = [await inbox.finish("First"), await inbox.finish("Second")];
  await inbox.call("postpone", { need: `review:${first.id}` });
  await inbox.call("postpone", { need: "approval:A" });
  expect(await inbox.list()).toEqual(["Second 0", "First 0", "A 1"]);
  expect(await inbox.list("ada")).toEqual(["A 1", "First 0", "Second 0"]);

  await inbox.request("B", host("a.test"));
  await inbox.call("postpone", { need: `review:${second.id}` });
  await inbox.call("postpone", { need: `review:${second.id}`, postponed: false });
  expect(await inbox.list()).toEqual(["A+B 2", "Second 0", "First 0"]);
  await inbox.store.finish(first, "Again.", ["a.txt"]);
  expect((await inbox.call("inbox")).items.map(({ postponed }) => postponed)).toEqual([false, false, false]);
  await expect(inbox.call("postpone", { need: "review:none" })).rejects.toThrow("no longer waits");
  expect(inbox.view.personDecisions.all()).toEqual([]);
});
