import { join } from "node:path";
import { FileLog } from "../../src/adapters/disk/file-log";

const base = { kind: "commit", commit: "0".repeat(40), head: "0".repeat(40) };
const evidence = {
  label: "verified",
  proven: false,
  failsOnBase: false,
  altered: [],
  commit: "1".repeat(40),
  checks: [],
};

/** Fills a new store: ignored triggers, and tickets that wait for review, the last with a long session. */
export async function writeHistory(cli, { triggers, tickets, entries }) {
  await cli.json("tickets");
  const at = Date.now();
  const every = triggers / tickets;
  let ticket;
  const records = Array.from({ length: triggers }, (_, index) => {
    const [id, accepted] = [`T${index + 1}`, (index + 1) % every === 0];
    const envelope = { id, key: id, channel: "cli", thread: id, place: "cli", from: "user" };
    const text = `Message ${index + 1}: the export page shows the wrong total when a filter is on.`;
    if (accepted) ticket = index.toString(16).padStart(8, "0").padEnd(12, "a");
    const files = [{ path: `src/${index}.ts`, change: "added" }];
    const work = [
      { type: "ticket.created", ticket, trigger: id, title: `Ticket ${(index + 1) / every}`, scope: text },
      { type: "ticket.committed", ticket, base, files, evidence },
      { type: "ticket.moved", ticket, cause: "finish", to: "done" },
      { type: "need.raised", need: { id: `review:${ticket}`, kind: "review", ticket, text: "Done." } },
    ];
    const decision = { action: accepted ? "accept" : "ignore", reason: "Scripted.", ticket: accepted ? ticket : null };
    const evaluated = { type: "trigger.evaluated", trigger: id, by: "model", decisions: [decision] };
    return { v: 1, at, events: [{ type: "trigger.stored", envelope, text }, ...(accepted ? work : []), evaluated] };
  });
  const journal = await FileLog.open(join(cli.store(), "journal"));
  while (records.length > 0) await journal.append(records.splice(0, 2000));
  const session = await FileLog.open(join(cli.store(), "sessions", `worker-${ticket}`));
  await session.append(Array.from({ length: entries }, (_, n) => ({ v: 1, at, kind: "note", text: `Note ${n}` })));
  // This leaves the snapshot that any host leaves when it exits.
  await cli.json("approvals");
}

/** Counts what the board is sent from now on. */
export async function meter(board) {
  const body = board.locator("body");
  await body.evaluate(() => {
    globalThis.received = { characters: 0, rows: 0, entries: 0 };
    globalThis.addEventListener("message", ({ data }) => {
      globalThis.received.characters += JSON.stringify(data).length;
      for (const { answer } of data)
        for (const list of ["rows", "entries"]) globalThis.received[list] += answer?.value?.[list]?.length ?? 0;
    });
  });
  return () => body.evaluate(() => globalThis.received);
}
