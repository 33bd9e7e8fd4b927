import * as z from "zod";
import { Approval } from "../../domain/tickets/approval";
import { createSetUpNeed } from "../../domain/tickets/need";
import { NeedRow } from "../../domain/tickets/overview";
import { SetUpFault } from "../../domain/verification/set-up-fault";
import { methodBuilders, NoInput, TicketInput } from "../api-method";
import { listNeedsByUrgency, toNeedRow } from "./need-list";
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
  /** Raises the repository's set-up need, for a fault that a trial of its commands has shown. */
  reportSetUpFault: voidMethod({
    input: z.object({ fault: SetUpFault }),
    handle: ({ fault }, { journal }) =>
      journal.commit((transaction) => transaction.emit({ type: "need.raised", need: createSetUpNeed(fault) })),
  }),
  /** Returns the ids of the most pressing needs, and the rows of those that are not `known` or changed after `since`. */
  needs: method({
    input: z.object({
      known: z.array(z.string()).default([]),
      since: z.int().default(0),
      limit: z.int().min(1).default(500),
    }),
    output: z.object({ ids: z.array(z.string()), rows: z.array(NeedRow), revision: z.number() }),
    handle({ known, since, limit }, { view, person }) {
      const first = listNeedsByUrgency(view, person, limit);
      const changed = known.length > 0 ? view.needs.changedAfter(since).map(({ id }) => id) : [];
      const rows = first.filter(({ id }) => changed.includes(id) || !known.includes(id));
      return {
        ids: first.map(({ id }) => id),
        rows: rows.map((need) => toNeedRow(view, need)),
        revision: view.revision,
      };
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
