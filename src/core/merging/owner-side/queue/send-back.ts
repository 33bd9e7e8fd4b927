import type { QueueEntry } from "../../../../domain/merging/queue";
import { shortId } from "../../../../domain/tickets/ticket";
import type { Journal, Transaction } from "../../../../store/journal";
import { requestRebase, requireResult, withTicketLock } from "../ticket-files";
import { canGoBack, type EntryGroup, isStillQueued } from "./next-work";

const MAX_NAMED_FILES = 30;

/** Moves a culprit onto the branch's tip and gives it to its Worker. Its next result needs a new yes. */
export function sendBack(journal: Journal, group: EntryGroup): Promise<void> {
  return withTicketLock(journal, group.ticket, (id) =>
    journal.commit((transaction) => {
      const { view } = transaction;
      const entry = view.mergeQueue.find(id);
      if (entry && isStillQueued(view, group) && canGoBack(view, entry)) requestRepair(transaction, entry, group.head);
    }),
  );
}

function requestRepair(transaction: Transaction, { ticket, branch, rejection }: QueueEntry, head: string): void {
  const { view, emit } = transaction;
  const { failure, after } = rejection ?? {};
  const other = view.tickets.find(after ?? "");
  const files = view.results.latest(after ?? "")?.files.slice(0, MAX_NAMED_FILES) ?? [];
  const clash = other && { ticket: other.id, title: other.title, files: files.map(({ path }) => path) };
  const problem = failure === undefined ? "It conflicts with" : "Its checks fail together with";
  const text = `${problem} ${other ? `ticket ${shortId(other.id)}` : branch}, so it has gone back to its Worker.`;
  emit({ type: "queue.left", ticket, cause: failure === undefined ? "conflict" : "failing", text });
  const { base } = requireResult(view, ticket);
  const onto = { ...(base.kind === "commit" && base), kind: "commit", commit: head, head, branch } as const;
  requestRebase(transaction, ticket, { onto, rejection: { failure, clash } });
}
