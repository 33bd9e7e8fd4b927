import type { Checkout } from "../../adapters/device/checkout";
import { Objects } from "../../adapters/device/objects";
import type { DeviceCall } from "../../domain/device";
import type { Remote } from "../../domain/forge";
import type { DeviceEntry } from "../../domain/session";
import { USER } from "../../domain/trigger";
import type { Base } from "../../domain/worktree";
import type { Hello } from "../protocol";

/** The hub asks this to place a ticket, and the device asks it again before it runs one. */
export function takes({ people, moved }: Pick<Hello, "people" | "moved">, owner: string, requester: string): boolean {
  if (moved && requester === USER) return true;
  return people.length > 0 ? people.includes("*") || people.includes(requester) : requester === owner;
}

/** Runs a call as if nobody had approved anything, and refuses what would need that. */
export async function withoutApprovals(
  call: DeviceCall,
  run: (call: DeviceCall) => Promise<DeviceEntry>,
): Promise<DeviceEntry> {
  const entry = await run(unapproved(call));
  if (entry.kind === "result") return { ...entry, wanted: undefined };
  if (entry.kind !== "asked") return entry;
  const { permission } = entry;
  if (permission.kind === "setUp") return entry;
  if (call.op === "verify" && permission.kind === "command")
    return withoutApprovals({ ...call, denied: [...call.denied, permission.command] }, run);
  const lack =
    permission.kind === "hosts"
      ? `This device does not allow ${permission.hosts.join(", ")}`
      : `This device has no sandbox${permission.kind === "command" ? ` (${permission.why})` : ""}`;
  const text = `Not run. ${lack}, and only its own settings can change that. Do without, or finish and say what you lack.`;
  if (call.op === "setUp") return { kind: "checked", role: "setUp", command: call.command, exitCode: null, text };
  return { kind: "result", call: ("call" in call && call.call) || "", outcome: "refused", text };
}

/** Doing without a service widens nothing, so that approval stays. */
function unapproved(call: DeviceCall): DeviceCall {
  if (!("approvals" in call)) return call;
  const approvals = call.approvals.filter(({ kind }) => kind === "without");
  if ("denied" in call) return { ...call, approvals, allowed: [] };
  return { ...call, approvals, ...("job" in call && { allowed: false }) };
}

/** Where a new ticket starts, since this clone may lack what its requester saw. It is never the work lying about here. */
export async function baseHere(
  checkout: Checkout,
  remote: Remote,
  wanted: Base | null,
): Promise<{ base: Base; warnings: string[] }> {
  const objects = Objects.of(checkout);
  const latest = (): Promise<Base> => remote.start().catch(() => remote.lastKnown());
  if (wanted?.kind !== "commit") return { base: await latest(), warnings: [] };
  if (await objects.resolve(wanted.commit)) return { base: wanted, warnings: [] };
  if (wanted.branch) await remote.fetch(`refs/heads/${wanted.branch}`).catch(() => undefined);
  if (await objects.resolve(wanted.head)) {
    const warning = "Its device has another clone than yours, so it starts without your uncommitted changes.";
    return { base: { ...wanted, commit: wanted.head }, warnings: wanted.commit === wanted.head ? [] : [warning] };
  }
  return {
    base: await latest(),
    warnings: [
      `Its device cannot fetch your commit ${wanted.head.slice(0, 8)}, so it starts from the default branch. Push first, or run a device on your own clone.`,
    ],
  };
}
