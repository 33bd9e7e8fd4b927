import { restoreNote } from "../core/knowledge/notes";
import { discard, findUndoable, goBack, recordLanding, recordRollback, undoAction } from "../core/landing/actions";
import { cleanUp, dependentsOf, diskUse, inTicketTurn, resultOf, save, spanOf, update } from "../core/landing/commands";
import { requestPull } from "../core/landing/pulls";
import { Refusal } from "../domain/refusal";
import type { mergingApi } from "./merging-table";
import type { Caller, Handlers, ServiceParts } from "./parts";

export function merging(
  { journal, pulls, device, clock, radar, claims }: ServiceParts,
  { person }: Caller,
): Pick<Handlers, keyof typeof mergingApi> {
  const { view } = journal;
  const { branches } = device;
  const parts = { journal, branches, person, changes: (ticket: string) => device.changes(ticket) };
  const base64 = async (bytes: Promise<Buffer>): Promise<string> => (await bytes).toString("base64");
  const saveInTurn = (ticket: string): Promise<string | undefined> =>
    inTicketTurn(journal, ticket, (id) => save(parts, id));
  return {
    save: async ({ ticket }) => (await saveInTurn(ticket)) ?? null,
    update: ({ ticket, onto }) =>
      inTicketTurn(journal, ticket, (id) => journal.commit((transaction) => update(transaction, id, onto))),
    goBack: ({ ticket, result }) => goBack(parts, ticket, result),
    claim: ({ ticket, commit, checkout }) => (claims.claim(view.ticketNamed(ticket), commit, checkout), null),
    release: ({ ticket, checkout }) => (claims.release(view.ticketNamed(ticket).id, checkout), null),
    close: ({ ticket, ...landing }) =>
      recordLanding(parts, ticket, landing).finally(() =>
        claims.release(view.ticketNamed(ticket).id, landing.change?.checkout ?? ""),
      ),
    recordRollback: ({ ticket, change }) => recordRollback(parts, ticket, change).then(() => null),
    async undo({ id }): Promise<null> {
      const { subject, action } = view.undoable.find(id) ?? {};
      if (!subject || !action) return null;
      if (action.kind === "forget") await journal.commit((transaction) => restoreNote(transaction, action.note));
      else await undoAction(parts, id, subject, action);
      return null;
    },
    publish: ({ ticket }) => requestPull(pulls, ticket),
    discard: ({ ticket }) => discard(parts, ticket),
    cleanUp: ({ tickets, cache }) => cleanUp(parts, tickets, cache).then(() => null),
    unpack: ({ ticket, pack }) =>
      branches.unpack(view.ticketNamed(ticket).id, Buffer.from(pack, "base64")).then(() => null),

    undoable: ({ subject }) => findUndoable(view, person, clock.now(), subject) ?? null,
    dependents: ({ ticket }) => dependentsOf(view, view.ticketNamed(ticket)).map(({ id, title }) => ({ id, title })),
    changes: ({ ticket }) =>
      inTicketTurn(journal, ticket, async (id) => (await device.changes(id)) ?? view.lastResult(id)?.files ?? []),
    disk: () => diskUse(parts),
    conflicts: () => radar.conflicts(),
    results: ({ ticket }) => view.results.where("ticket = ? ORDER BY seq", view.ticketNamed(ticket).id),
    patch: ({ ticket, result }) => base64(branches.patch(spanOf(resultOf(view, ticket, result)))),
    file: ({ ticket, result, side, path }) => base64(branches.file(spanOf(resultOf(view, ticket, result)), side, path)),
    async pack({ ticket: name, have, commit }): Promise<string> {
      const { ticket, evidence } = resultOf(view, name);
      // Any other commit of that clone may be its owner's private work.
      if (commit && commit !== evidence.commit && commit !== (await saveInTurn(ticket)))
        throw new Refusal("The ticket's files have changed meanwhile. Try again.");
      return base64(
        branches.pack(ticket, [commit ?? evidence.commit, evidence.commit, ...view.tickets.get(ticket).bases], have),
      );
    },
  };
}
