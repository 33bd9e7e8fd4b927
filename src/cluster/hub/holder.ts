import type { Checkout } from "../../adapters/device/checkout";
import { Objects } from "../../adapters/device/objects";
import { readRoster } from "../../adapters/device/roster";
import type { Branches, Holder, Span } from "../../domain/device";
import type { View } from "../../store/view";
import type { AskDevice, Devices } from "./devices";

const bytes = async (base64: Promise<string>): Promise<Buffer> => Buffer.from(await base64, "base64");

/** The tickets' files, on whichever devices have them. The specialists are those of the hub's own checkout. */
export function teamHolder(devices: Devices, view: View, checkout: Checkout): Holder {
  const on =
    (ticket: string): AskDevice =>
    async (name, input) =>
      (await devices.holding(ticket))(name, input);
  const isReachable = (ticket: string): boolean => devices.isPresent(view.tickets.get(ticket).device);
  const objects = Objects.of(checkout);

  const pack: Branches["pack"] = (ticket, want, have) => bytes(on(ticket)("pack", { ticket, want, have }));
  async function bring({ ticket, base, commit }: Span): Promise<void> {
    if (base.kind === "empty" || (await objects.resolve(commit))) return;
    await objects.unpack(await pack(ticket, [commit, base.commit], await objects.recent()));
  }

  const branches: Branches = {
    // A ticket can be discarded while its device is away, or gone for good.
    save: async (ticket) => (isReachable(ticket) ? on(ticket)("save", { ticket }) : undefined),
    patch: (span) => bytes(on(span.ticket)("patch", span)),
    file: (span, side, path) => bytes(on(span.ticket)("file", { ...span, side, path })),
    pack,
    unpack: (ticket, given) => on(ticket)("unpack", { ticket, pack: given.toString("base64") }),
    async conflicts(one, other): Promise<string[]> {
      for (const span of [one, other]) await bring(span);
      return objects.conflicts(one, other);
    },
    async usage(): ReturnType<Branches["usage"]> {
      const all = await Promise.all(devices.all().map((ask) => ask("usage", {})));
      const tickets = Object.fromEntries(all.flatMap((one) => Object.entries(one.tickets)));
      return { tickets, cache: all.reduce((sum, { cache }) => sum + cache, 0) };
    },
    async remove(ticket, branch): Promise<void> {
      const { device, erased } = view.tickets.get(ticket);
      // A device deletes what has been erased when it next connects.
      if (device && (isReachable(ticket) || !erased)) await on(ticket)("remove", { ticket, branch });
    },
    restore: (ticket) => on(ticket)("restore", { ticket }),
    tip: async (ticket, branch) => (isReachable(ticket) ? on(ticket)("tip", { branch }) : undefined),
    async clearCache(): Promise<void> {
      await Promise.all(devices.all().map((ask) => ask("clearCache", {})));
    },
  };

  return {
    branches,
    changes: async (ticket) => (isReachable(ticket) ? on(ticket)("changes", { ticket }) : undefined),
    printed: async (ticket) => (isReachable(ticket) ? on(ticket)("printed", { ticket }) : ""),
    output: async (ticket, offsets) => (isReachable(ticket) ? on(ticket)("output", { ticket, offsets }) : []),
    roster: () => readRoster(checkout.root),
    // Each device keeps its own to itself, and masks them.
    secrets: () => [],
    readSecrets: () => Promise.resolve([]),
    remote: (_name, _signal, ticket) => ({
      start: () => on(ticket)("start", {}),
      lastKnown: () => on(ticket)("lastKnown", {}),
      fetch: (ref) => on(ticket)("fetch", { ref }),
      contains: (descendant, commit) => on(ticket)("contains", { descendant, commit }),
      commit: (what) => on(ticket)("commit", what),
      push: (commit, branch) => on(ticket)("push", { commit, branch }),
    }),
  };
}
