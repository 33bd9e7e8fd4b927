import type { Checkout } from "../../adapters/git/checkout";
import { GitObjects } from "../../adapters/git/objects";
import { readSpecialistCatalog } from "../../adapters/project/specialists";
import type { CommitRange } from "../../domain/tickets/worktree";
import type { TicketBranches, WorktreeHost } from "../../ports/worktree-host";
import type { View } from "../../store/view";
import type { DeviceCaller, DeviceRegistry } from "./device-registry";

const bytes = async (base64: Promise<string>): Promise<Buffer> => Buffer.from(await base64, "base64");

/** The tickets' files, on whichever devices have them. The specialists are those of the hub's own checkout. */
export function createTeamWorktreeHost(devices: DeviceRegistry, view: View, checkout: Checkout): WorktreeHost {
  const on =
    (ticket: string): DeviceCaller =>
    async (name, input) =>
      (await devices.getCallerForTicket(ticket))(name, input);
  const isReachable = (ticket: string): boolean => devices.isConnected(view.tickets.get(ticket).device);
  const objects = GitObjects.forCheckout(checkout);

  const pack: TicketBranches["pack"] = (ticket, want, have) => bytes(on(ticket)("pack", { ticket, want, have }));
  async function bring({ ticket, base, commit }: CommitRange): Promise<void> {
    if (base.kind === "empty" || (await objects.resolveCommit(commit))) return;
    await objects.unpack(await pack(ticket, [commit, base.commit], await objects.listRecentCommits()));
  }

  const branches: TicketBranches = {
    // A ticket can be discarded while its device is away, or gone for good.
    commitWorktree: async (ticket) => (isReachable(ticket) ? on(ticket)("save", { ticket }) : undefined),
    readPatch: (span) => bytes(on(span.ticket)("patch", span)),
    readFile: (span, side, path) => bytes(on(span.ticket)("file", { ...span, side, path })),
    pack,
    unpack: (ticket, given) => on(ticket)("unpack", { ticket, pack: given.toString("base64") }),
    async findConflicts(one, other): Promise<string[]> {
      for (const span of [one, other]) await bring(span);
      return objects.findConflicts(one, other);
    },
    async measureDiskUsage(): ReturnType<TicketBranches["measureDiskUsage"]> {
      const all = await Promise.all(devices.allCallers().map((ask) => ask("usage", {})));
      const tickets = Object.fromEntries(all.flatMap((one) => Object.entries(one.tickets)));
      return { tickets, cache: all.reduce((sum, { cache }) => sum + cache, 0) };
    },
    async remove(ticket, branch): Promise<void> {
      const { device, erased } = view.tickets.get(ticket);
      // A device deletes what has been erased when it next connects.
      if (device && (isReachable(ticket) || !erased)) await on(ticket)("remove", { ticket, branch });
    },
    restore: (ticket) => on(ticket)("restore", { ticket }),
    findBranchTip: async (ticket, branch) => (isReachable(ticket) ? on(ticket)("tip", { branch }) : undefined),
    async clearCache(): Promise<void> {
      await Promise.all(devices.allCallers().map((ask) => ask("clearCache", {})));
    },
  };

  return {
    branches,
    listChanges: async (ticket) => (isReachable(ticket) ? on(ticket)("changes", { ticket }) : undefined),
    getOutputMarker: async (ticket) => (isReachable(ticket) ? on(ticket)("printed", { ticket }) : ""),
    readRunningOutput: async (ticket, offsets) =>
      isReachable(ticket) ? on(ticket)("output", { ticket, offsets }) : [],
    readSpecialists: () => readSpecialistCatalog(checkout.root),
    // Each device keeps its own to itself, and masks them.
    getKnownSecrets: () => [],
    readSecrets: () => Promise.resolve([]),
    openRemote: (_name, _signal, ticket) => ({
      fetchDefaultBranch: () => on(ticket)("start", {}),
      getLastKnownDefaultBranch: () => on(ticket)("lastKnown", {}),
      fetch: (ref) => on(ticket)("fetch", { ref }),
      contains: (descendant, commit) => on(ticket)("contains", { descendant, commit }),
      createCommit: (what) => on(ticket)("commit", what),
      push: (commit, branch) => on(ticket)("push", { commit, branch }),
    }),
  };
}
