import * as z from "zod";
import { Approval } from "../../domain/tickets/approval";
import { InboxItem } from "../../domain/tickets/inbox";
import { createSetUpNeed, type Need } from "../../domain/tickets/need";
import { NeedRow } from "../../domain/tickets/overview";
import { SetUpFault } from "../../domain/verification/set-up-fault";
import { joinParagraphs, toOneLine } from "../../lib/text";
import type { View } from "../../store/view";
import { methodBuilders, NoInput, TicketInput } from "../api-method";
import { listInboxItems, postponeItem, type RankedItem } from "./inbox-items";
import { dismissNeed, listApprovals, revokeApproval } from "./needs";

const { method, voidMethod } = methodBuilders();

/** An answer has rows only for the needs that are not `known`, or that changed after the revision `since`. */
const NeedListInput = z.object({
  known: z.array(z.string()).default([]),
  since: z.int().default(0),
  limit: z.int().min(1).default(500),
});

export const needsApi = {
  dismiss: voidMethod({
    input: z.object({ need: z.string() }),
    handle: ({ need }, { journal }) => journal.commit((transaction) => dismissNeed(transaction, need)),
  }),
  revoke: voidMethod({
    input: z.object({ approval: z.string() }),
    handle: ({ approval }, { journal }) => journal.commit((transaction) => revokeApproval(transaction, approval)),
  }),
  /** Raises the repository's set-up need, for a fault that a test run of its commands has shown. */
  reportSetUpFault: voidMethod({
    input: z.object({ fault: SetUpFault }),
    handle: ({ fault }, { journal }) =>
      journal.commit(({ emit }) => emit({ type: "need.raised", need: createSetUpNeed(fault) })),
  }),
  postpone: voidMethod({
    input: z.object({ need: z.string(), postponed: z.boolean().default(true) }),
    handle: ({ need, postponed }, { journal, person }) =>
      journal.commit((transaction) => postponeItem(transaction, person, need, postponed)),
  }),
  /** Returns the most urgent items, each with the row of its first need. `tickets` leaves out other tickets' items. */
  inbox: method({
    input: NeedListInput.extend({ tickets: z.array(z.string()).optional() }),
    output: z.object({ items: z.array(InboxItem), rows: z.array(NeedRow), revision: z.number() }),
    handle({ tickets, ...input }, { view, person }) {
      const isWanted = ({ ticket }: Need): boolean => !tickets || !ticket || tickets.includes(ticket);
      const items = listInboxItems(view, person)
        .filter(({ needs }) => needs.some(isWanted))
        .slice(0, input.limit);
      const firstNeeds = items.map(({ needs }) => needs[0]);
      const rows = listNewRows(view, firstNeeds, input);
      return { items: items.map((item) => toInboxItem(view, item)), rows, revision: view.revision };
    },
  }),
  /** Returns the needs of the inbox's items one by one, in the same order. */
  needs: method({
    input: NeedListInput,
    output: z.object({ ids: z.array(z.string()), rows: z.array(NeedRow), revision: z.number() }),
    handle(input, { view, person }) {
      const needs = listInboxItems(view, person)
        .flatMap((item) => item.needs)
        .slice(0, input.limit);
      return { ids: needs.map(({ id }) => id), rows: listNewRows(view, needs, input), revision: view.revision };
    },
  }),
  needsOf: method({
    input: TicketInput,
    output: z.array(NeedRow),
    handle: ({ ticket }, { view }) =>
      view.needs.holdingUp(view.tickets.getByPrefix(ticket)).map((need) => toNeedRow(view, need)),
  }),
  approvals: method({ input: NoInput, output: z.array(Approval), handle: (_, { view }) => listApprovals(view) }),
};

function listNewRows(view: View, needs: Need[], { known, since }: z.infer<typeof NeedListInput>): NeedRow[] {
  const unchanged = new Set(known);
  if (known.length > 0) for (const { id } of view.needs.changedAfter(since)) unchanged.delete(id);
  return needs.filter(({ id }) => !unchanged.has(id)).map((need) => toNeedRow(view, need));
}

/** Only the tickets of an item that has several need their titles here, since a row has its own ticket's. */
function toInboxItem(view: View, item: RankedItem): InboxItem {
  const getTitle = (ticket?: string): string | undefined =>
    ticket && item.needs.length > 1 ? view.tickets.get(ticket).title : undefined;
  return { ...item, needs: item.needs.map(({ id, ticket }) => ({ id, ticket, title: getTitle(ticket) })) };
}

function toNeedRow(view: View, need: Need): NeedRow {
  if (need.trigger) {
    const { text, background } = view.triggers.get(need.trigger);
    return { ...need, title: toOneLine(text, 160), ...(need.sender && { message: joinParagraphs(text, background) }) };
  }
  if (need.note) return { ...need, proposed: view.notes.get(need.note) };
  if (!need.ticket) return need;
  const { title, evidence, review, changedFiles, publishing } = view.tickets.get(need.ticket);
  const exit = view.queueExits.find(need.ticket);
  const leftQueue = exit?.cause === "closed" ? undefined : exit?.text;
  return need.kind === "review" && evidence
    ? { ...need, title, evidence, review, changedFiles, leftQueue, pull: publishing?.pull }
    : { ...need, title, found: view.findings.find(need.finding ?? 0) };
}
