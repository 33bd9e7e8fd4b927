import { expect, test } from "vitest";
import { createInboxState, reduceInbox } from "../../webview-ui/inbox/state";

const row = (id, more = {}) => ({ id, at: 1, text: id, needs: [{ id }], postponed: false, ...more });
const [a, b, c] = ["a", "b", "c"].map((id) => row(id));
const loaded = (...rows) => ({ type: "loaded", rows });
const after = (...events) => events.reduce(reduceInbox, createInboxState([a, b, c]));
const summarize = ({ entries, current }) =>
  entries.map(({ row, state }) => `${row.id === current ? ">" : ""}${row.id} ${state}`).join(", ");

test("items keep their places when the store's order changes, and new ones go to the end", () => {
  const state = after({ type: "stepped", by: 1 }, loaded(row("urgent"), c, b, a));
  expect(summarize(state)).toBe("a open, >b open, c open, urgent open");
});

test("an item that is settled elsewhere stays on screen until the person moves on", () => {
  expect(summarize(after(loaded(b, c)))).toBe(">a gone, b open, c open");
  expect(summarize(after(loaded(b, c), { type: "stepped", by: -1 }))).toBe("a gone, b open, >c open");
});

test.each([
  ["a new commit", { evidence: { commit: "2" } }],
  ["another ticket", { needs: [{ id: "a" }, { id: "z" }] }],
])("an item that gets %s while it is on screen has to be acknowledged", (_, change) => {
  const changed = after(loaded(row("a", change), row("b", change), c));
  expect(changed.entries.map(({ hasChanged }) => Boolean(hasChanged))).toEqual([true, false, false]);
  expect(reduceInbox(changed, loaded(row("a", change))).entries[0].hasChanged).toBe(true);
  expect(reduceInbox(changed, { type: "acknowledged", id: "a" }).entries[0].hasChanged).toBe(false);
});

test("a settled item is skipped at once, and returns if the action fails or the need arises again", () => {
  const settled = { type: "settled", id: "a" };
  expect(summarize(after(settled, loaded(a, b, c)))).toBe("a settled, >b open, c open");
  expect(summarize(after(settled, { type: "failed", id: "a", problem: "No." }))).toBe("a open, >b open, c open");
  expect(summarize(after(settled, loaded(row("a", { at: 2 }), b, c)))).toBe("a open, >b open, c open");
});

test("a postponed item goes last, and does not come up by itself", () => {
  const later = row("a", { postponed: true });
  const events = [
    { type: "postponed", id: "a" },
    loaded(b, c, later),
    ...["b", "c"].map((id) => ({ type: "settled", id })),
  ];
  expect(summarize(after(...events, loaded(later)))).toBe("b gone, c gone, a open");
  expect(summarize(after(...events, { type: "stepped", by: 1 }))).toBe("b settled, c settled, >a open");
  expect(summarize(after(...events, loaded(row("new"), later)))).toBe("a open, >new open");
});

test("undo shows the item again, with no warning when it returns", () => {
  const undoing = after({ type: "settled", id: "a" }, loaded(b, c), { type: "undoing", row: a }, loaded(b, c));
  expect(summarize(undoing)).toBe(">a returning, b open, c open");
  const returned = reduceInbox(undoing, loaded(b, c, row("a", { at: 2 })));
  expect(returned.entries[0]).toMatchObject({ state: "open", hasChanged: false });
});
