import * as z from "zod";
import { CheckedBatch, LandingTarget, MergeQueueStatus, QueuedLanding } from "../../domain/merging/queue";
import { CheckoutChange } from "../../domain/merging/undo";
import { LOCAL_USER } from "../../domain/messages/trigger";
import { TicketClosure } from "../../domain/tickets/ticket";
import { methodBuilders } from "../api-method";
import type { MergingApiDeps } from "./api";
import { claimBatch, requireReadyBatch, splitRefusedBatch } from "./owner-side/queue/batches";
import { dequeueTickets, enqueueLandings, holdEntries, moveTip } from "./owner-side/queue/entries";
import type { MergeQueue } from "./owner-side/queue/merge-queue";
import { describeEntry, listReadyBatches } from "./owner-side/queue/status";
import { recordLandings } from "./owner-side/undoable-actions";

const MAX_EXITS = 500;

const { method, voidMethod } = methodBuilders<MergingApiDeps & { mergeQueue: MergeQueue }>();
const BatchName = CheckedBatch.pick({ id: true, checkout: true });
const Reason = z.string().min(1).max(20_000);

/**
 * The owner checks the merge queue's batches, and the person's process lands them. In a team, that process first sends
 * each `head` that it reports to the entries' devices, with `unpack`.
 */
export const mergeQueueApi = {
  /** Records a person's yes for each ticket that can land, and returns at once. Saying yes twice changes nothing. */
  enqueue: method({
    input: z.object({
      landings: z.array(QueuedLanding.omit({ by: true })),
      /** The tip of the landings' branch. */
      head: z.hex().min(1),
      /** No more tickets are about to follow, so the checks need not wait for them. */
      immediately: z.boolean().default(false),
    }),
    output: z.object({
      queued: z.array(z.string()),
      refused: z.array(z.object({ ticket: z.string(), reason: z.string() })),
    }),
    handle({ landings, ...options }, { journal, view, person: by }) {
      const own = landings.map((landing) => ({ ...landing, ticket: view.tickets.getByPrefix(landing.ticket).id, by }));
      return journal.commit((transaction) => enqueueLandings(transaction, own, options));
    },
  }),
  /** Takes tickets out of the queue. With a `reason`, the person's process has found that they can never land as they are. */
  dequeue: voidMethod({
    input: z.object({ tickets: z.array(z.string()), reason: Reason.optional() }),
    handle: ({ tickets, reason }, { journal }) =>
      journal.commit((transaction) => dequeueTickets(transaction, tickets, reason)),
  }),
  /** With `checkout`, lists only what the caller has queued there, so that no colleague's yes changes their files. */
  mergeQueue: method({
    input: z.object({ checkout: z.string().optional() }),
    output: MergeQueueStatus,
    handle({ checkout }, { view, person, mergeQueue }) {
      // What was queued before a move to the hub is under the name that a person has on one machine.
      const isWanted = (landing: QueuedLanding): boolean =>
        checkout === undefined || (landing.checkout === checkout && [person, LOCAL_USER].includes(landing.by));
      const batches = listReadyBatches(view).filter(({ steps }) => steps.every(isWanted));
      const entries = view.mergeQueue
        .all()
        .filter(isWanted)
        .map((entry) => describeEntry(view, entry, batches))
        .map((entry) => (entry.state === "waiting" ? { ...entry, ...mergeQueue.getActivity(entry.ticket) } : entry));
      const exits = view.queueExits.page({ limit: MAX_EXITS }).rows;
      return { entries, batches, exits };
    },
  }),

  /** Call this whenever an entry's `head` is not the branch's tip. A batch that was checked on another tip is dropped. */
  reportTip: voidMethod({
    input: LandingTarget.extend({ head: z.hex().min(1) }),
    handle: ({ head, ...target }, { journal }) =>
      journal.commit(({ view, emit }) => emit(...moveTip(view, target, head))),
  }),
  /**
   * Says that the checkout cannot take these tickets for now, or with null that it can again. The other entries go on
   * without them. Tickets that are held for the same reason share one need.
   */
  holdLandings: voidMethod({
    input: z.object({ tickets: z.array(z.string()), reason: Reason.nullable() }),
    handle: ({ tickets, reason }, { journal }) =>
      journal.commit((transaction) => holdEntries(transaction, tickets, reason)),
  }),
  /** Returns a base64 git pack of a ready batch's trees, and its tickets' commits and bases, for a clone that has `have`. */
  packBatch: method({
    input: BatchName.extend({ have: z.array(z.hex()) }),
    output: z.string(),
    async handle({ have, ...name }, { view, branches }) {
      const { id, steps } = requireReadyBatch(view, name);
      const commits = steps.flatMap(({ ticket, commit }) => [commit, ...view.tickets.get(ticket).bases]);
      return (await branches.pack(steps[0]?.ticket ?? "", [id, ...commits], have)).toString("base64");
    },
  }),
  /** Does what `claim` does for each ticket, and refuses unless the batch is still ready. `release` ends each claim. */
  claimBatch: voidMethod({ input: BatchName, handle: (name, context) => claimBatch(context, name) }),
  /** Says that the person's git hooks have refused a batch. Smaller batches follow, until the ticket at fault is found. */
  refuseBatch: voidMethod({
    input: BatchName.extend({ reason: Reason }),
    handle: ({ reason, ...name }, { journal }) =>
      journal.commit((transaction) => splitRefusedBatch(transaction, name, reason)),
  }),
  /** Does what `close` does for each landing, in one record. The last landing's `change.to` is the branch's new tip. */
  closeBatch: voidMethod({
    input: z.object({
      landings: z.array(
        z.object({ ticket: z.string(), closure: TicketClosure, landed: z.string(), change: CheckoutChange }),
      ),
    }),
    handle: ({ landings }, context) =>
      recordLandings(context, landings).finally(() => {
        for (const { ticket, change } of landings) context.claims.release(ticket, change.checkout);
      }),
  }),
};
