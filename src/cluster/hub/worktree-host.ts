import type { Checkout } from "../../adapters/git/checkout";
import { GitObjects } from "../../adapters/git/objects";
import { readSpecialistCatalog } from "../../adapters/project/specialists";
import type { CommitRange } from "../../domain/tickets/worktree";
import { rejectOnAbort } from "../../lib/abort";
import { DisconnectedError } from "../../lib/rpc/peer";
import type { TicketBranches, WorktreeHost } from "../../ports/worktree-host";
import type { View } from "../../store/view";
import type { DeviceCaller, DeviceRegistry } from "./device-registry";
import type { ResultCopies } from "./result-copies";

const fromBase64 = async (base64: Promise<string>): Promise<Buffer> => Buffer.from(await base64, "base64");

/** Reaches each ticket's files on the device that has them. The specialists come from the hub's own checkout. */
export function createTeamWorktreeHost(
  devices: DeviceRegistry,
  copies: ResultCopies,
  view: View,
  checkout: Checkout,
): WorktreeHost {
  function deviceOf(ticket: string): DeviceCaller {
    return async (name, input) => (await devices.getCallerForTicket(ticket))(name, input);
  }
  const isOnline = (ticket: string): boolean => devices.isConnected(view.tickets.get(ticket).device);
  const objects = GitObjects.forCheckout(checkout);

  async function copyCommitsToHub({ ticket, base, commit }: CommitRange): Promise<void> {
    if (base.kind === "empty" || (await objects.resolveCommit(commit))) return;
    await objects.unpack(await branches.pack(ticket, [commit, base.commit], await objects.listRecentCommits()));
  }

  /** Asks every connected device, since the ticket may have moved. Any other device erases it when it next connects. */
  async function eraseEverywhere(ticket: string): Promise<void> {
    await copies.delete(ticket);
    const removals = devices.allCallers().map((callDevice) =>
      callDevice("remove", { ticket, branch: "delete" }).catch((error: unknown) => {
        if (!(error instanceof DisconnectedError)) throw error;
      }),
    );
    await Promise.all(removals);
  }

  const branches: TicketBranches = {
    // A person can discard a ticket whose device is offline or lost, so this must not fail then.
    commitWorktree: async (ticket) => (isOnline(ticket) ? deviceOf(ticket)("save", { ticket }) : undefined),
    listChanges: (range) => deviceOf(range.ticket)("compare", range),
    readPatch: (range) => fromBase64(deviceOf(range.ticket)("patch", range)),
    readFile: (range, side, path) => fromBase64(deviceOf(range.ticket)("file", { ...range, side, path })),
    pack: (ticket, want, have) => fromBase64(deviceOf(ticket)("pack", { ticket, want, have })),
    unpack: (ticket, pack) => deviceOf(ticket)("unpack", { ticket, pack: pack.toString("base64") }),
    async findConflicts(one, other): Promise<string[]> {
      for (const range of [one, other]) await copyCommitsToHub(range);
      return objects.findConflicts(one, other);
    },
    async measureDiskUsage(): ReturnType<TicketBranches["measureDiskUsage"]> {
      const usages = await Promise.all(devices.allCallers().map((callDevice) => callDevice("usage", {})));
      const tickets = Object.fromEntries(usages.flatMap((usage) => Object.entries(usage.tickets)));
      return { tickets, cache: usages.reduce((sum, { cache }) => sum + cache, 0) };
    },
    async remove(ticket, branch): Promise<void> {
      if (devices.isTicketErased(ticket)) await eraseEverywhere(ticket);
      else if (view.tickets.get(ticket).device) await deviceOf(ticket)("remove", { ticket, branch });
    },
    restore: (ticket) => deviceOf(ticket)("restore", { ticket }),
    findBranchTip: async (ticket, branch) => (isOnline(ticket) ? deviceOf(ticket)("tip", { branch }) : undefined),
    async clearCache(): Promise<void> {
      await Promise.all(devices.allCallers().map((callDevice) => callDevice("clearCache", {})));
    },
  };

  async function callUntilAborted<T>(
    ticket: string,
    signal: AbortSignal,
    call: (callDevice: DeviceCaller) => Promise<T>,
  ): Promise<T> {
    const callDevice = await devices.getCallerForTicket(ticket);
    signal.throwIfAborted();
    // A device that has lost its connection ends the work when it gets its next batch.
    const stop = (): void => void callDevice("stopBatch", {}).catch(() => undefined);
    signal.addEventListener("abort", stop);
    return rejectOnAbort(call(callDevice), signal).finally(() => signal.removeEventListener("abort", stop));
  }

  return {
    branches,
    batches: {
      hasCommit: (ticket, commit) => deviceOf(ticket)("hasCommit", { commit }),
      addChanges: (call, signal) => callUntilAborted(call.ticket, signal, (device) => device("addChanges", call)),
      check: (call, signal) => callUntilAborted(call.ticket, signal, (device) => device("checkBatch", call)),
      keep: (tickets, commit) => deviceOf(tickets[0] ?? "")("keepBatch", { tickets, commit }),
    },
    listChanges: async (ticket) => (isOnline(ticket) ? deviceOf(ticket)("changes", { ticket }) : undefined),
    getOutputMarker: async (ticket) => (isOnline(ticket) ? deviceOf(ticket)("printed", { ticket }) : ""),
    readRunningOutput: async (ticket, offsets) =>
      isOnline(ticket) ? deviceOf(ticket)("output", { ticket, offsets }) : [],
    readSpecialists: () => readSpecialistCatalog(checkout.root),
    // The hub never learns a device's secrets. Each device masks its own.
    getKnownSecrets: () => [],
    readSecrets: () => Promise.resolve([]),
    openRemote: (_name, _signal, ticket) => ({
      fetchDefaultBranch: () => deviceOf(ticket)("start", {}),
      getLastKnownDefaultBranch: () => deviceOf(ticket)("lastKnown", {}),
      fetch: (ref) => deviceOf(ticket)("fetch", { ref }),
      contains: (descendant, commit) => deviceOf(ticket)("contains", { descendant, commit }),
      createCommit: (request) => deviceOf(ticket)("commit", request),
      push: (commit, branch) => deviceOf(ticket)("push", { commit, branch }),
    }),
  };
}
