import * as z from "zod";
import { Approval } from "../../domain/tickets/approval";
import { createSetUpNeed, type Need } from "../../domain/tickets/need";
import { NeedRow } from "../../domain/tickets/overview";
import { SetUpFault } from "../../domain/verification/set-up-fault";
import { joinParagraphs, toOneLine } from "../../lib/text";
import type { View } from "../../store/view";
import { methodBuilders, NoInput, TicketInput } from "../api-method";
import { dismissNeed, listApprovals, revokeApproval } from "./needs";

const { method, voidMethod } = methodBuilders();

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
  /** Returns the ids of the most urgent needs, with rows for those that are not `known` or changed after `since`. */
  needs: method({
    input: z.object({
      known: z.array(z.string()).default([]),
      since: z.int().default(0),
      limit: z.int().min(1).default(500),
    }),
    output: z.object({ ids: z.array(z.string()), rows: z.array(NeedRow), revision: z.number() }),
    handle({ known, since, limit }, { view, person }) {
      const needs = listNeedsByUrgency(view, person, limit);
      const changed = known.length > 0 ? view.needs.changedAfter(since).map(({ id }) => id) : [];
      const toSend = needs.filter(({ id }) => changed.includes(id) || !known.includes(id));
      const rows = toSend.map((need) => toNeedRow(view, need));
      return { ids: needs.map(({ id }) => id), rows, revision: view.revision };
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

/** Needs that hold up work come first, oldest first. Failures, results and proposed notes follow, newest first. */
function listNeedsByUrgency(view: View, person: string, limit: number): Need[] {
  const newest = (kind: Need["kind"]): Need[] => view.needs.newestFor(person, kind, limit);
  return [...view.needs.blocking(person), ...newest("failure"), ...newest("review"), ...newest("note")].slice(0, limit);
}

function toNeedRow(view: View, need: Need): NeedRow {
  if (need.trigger) {
    const { text, background } = view.triggers.get(need.trigger);
    return { ...need, title: toOneLine(text, 160), ...(need.sender && { message: joinParagraphs(text, background) }) };
  }
  if (need.note) return { ...need, proposed: view.notes.get(need.note) };
  if (!need.ticket) return need;
  const { title, evidence, changedFiles, publishing } = view.tickets.get(need.ticket);
  return need.kind === "review" && evidence
    ? { ...need, title, evidence, changedFiles, pull: publishing?.pull }
    : { ...need, title, found: view.findings.find(need.finding ?? 0) };
}
