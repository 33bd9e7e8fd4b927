import { GitObjects } from "../adapters/git/objects";
import type { OwnerClient, QueueingOutcome } from "../core/merging/client-side/deps";
import type { Ticket } from "../domain/tickets/ticket";
import type { Connection } from "./connection";
import { waitUntilTicketIdle } from "./follow";

/** In a team, a ticket's commits may be in another clone, so they travel as git packs. */
export function createOwnerClient(connection: Connection, checkout: string): OwnerClient {
  const objects = (): GitObjects => GitObjects.forCheckout(connection.paths.checkout);
  return {
    getTicket: (ticket) => connection.call("ticket", { ticket }),
    listResults: (ticket) => connection.call("results", { ticket }),
    countMessages: async (ticket) => (await connection.call("conversation", { ticket })).triggers.length,
    commitWorktree: async (ticket) => (await connection.call("save", { ticket })) ?? undefined,
    async fetchCommits(ticket, commit): Promise<void> {
      if (!connection.hub) return;
      const pack = await connection.call("pack", { ticket, commit, have: await objects().listRecentCommits() });
      await objects().unpack(Buffer.from(pack, "base64"));
    },
    async requestRebase(ticket, onto): Promise<void> {
      await sendCommit(connection, ticket, onto.commit);
      await connection.call("update", { ticket: ticket.id, onto });
    },
    waitUntilIdle: (ticket, signal) => waitUntilTicketIdle(connection, ticket, signal),
    claimLanding: (ticket, commit) => connection.call("claim", { ticket, commit, checkout }),
    releaseClaim: (ticket) => connection.call("release", { ticket, checkout }),
    recordLanding: (ticket, closure, landed, change) => connection.call("close", { ticket, closure, landed, change }),
    recordRollback: (ticket, change) => connection.call("recordRollback", { ticket, change }),
    findUndoable: (subject) => connection.call("undoable", { subject }),
    recordUndo: (id) => connection.call("undo", { id }),

    async enqueue(landings, head, immediately): Promise<QueueingOutcome> {
      // The queue asks for the tip again if a device lacks it.
      await sendToDevices(
        connection,
        landings.map(({ ticket }) => ticket),
        head,
      ).catch(() => undefined);
      return connection.call("enqueue", { landings, head, immediately });
    },
    readQueue: () => connection.call("mergeQueue", { checkout }),
    async reportTip(target, head, tickets): Promise<void> {
      await sendToDevices(connection, tickets, head);
      await connection.call("reportTip", { ...target, head });
    },
    holdLandings: (tickets, reason) => connection.call("holdLandings", { tickets, reason }),
    dequeue: (tickets, reason) => connection.call("dequeue", { tickets, reason }),
    async fetchBatch(id): Promise<void> {
      if (!connection.hub) return;
      const pack = await connection.call("packBatch", { id, checkout, have: await objects().listRecentCommits() });
      await objects().unpack(Buffer.from(pack, "base64"));
    },
    claimBatch: (id) => connection.call("claimBatch", { id, checkout }),
    refuseBatch: (id, reason) => connection.call("refuseBatch", { id, checkout, reason }),
    recordBatch: (landings) => connection.call("closeBatch", { landings }),
  };
}

async function sendCommit(connection: Connection, { id, evidence, bases }: Ticket, commit: string): Promise<void> {
  if (!connection.hub) return;
  const have = [...(evidence ? [evidence.commit] : []), ...bases];
  const pack = await GitObjects.forCheckout(connection.paths.checkout).createPack([commit], have);
  await connection.call("unpack", { ticket: id, pack: pack.toString("base64") });
}

/** Rejects only if no device takes the commit, so that one which is offline holds up only its own tickets. */
async function sendToDevices(connection: Connection, ids: string[], commit: string): Promise<void> {
  if (!connection.hub || ids.length === 0) return;
  const tickets = await Promise.all(ids.map((ticket) => connection.call("ticket", { ticket })));
  const onePerDevice = [...new Map(tickets.map((ticket) => [ticket.device, ticket])).values()];
  const sent = onePerDevice.map((ticket) => sendCommit(connection, ticket, commit));
  if ((await Promise.allSettled(sent)).every(({ status }) => status === "rejected")) await Promise.all(sent);
}
