import type { Checkout } from "../../adapters/git/checkout";
import { GitObjects } from "../../adapters/git/objects";
import { LOCAL_USER } from "../../domain/messages/trigger";
import type { DeviceCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import type { Base } from "../../domain/tickets/worktree";
import type { RemoteRepository } from "../../ports/remote";
import type { DeviceHello } from "../protocol";

type RequesterPolicy = Pick<DeviceHello, "people" | "moved"> & { owner: string };

/** The hub applies this rule to place a ticket, and the device applies it again before it runs the ticket. */
export function acceptsRequester({ people, moved, owner }: RequesterPolicy, requester: string): boolean {
  if (moved && requester === LOCAL_USER) return true;
  return people.length > 0 ? people.includes("*") || people.includes(requester) : requester === owner;
}

/** Runs a call as if nobody had approved anything, and refuses the call if it needs an approval. */
export async function runWithoutApprovals(
  call: DeviceCall,
  run: (call: DeviceCall) => Promise<DeviceEntry>,
): Promise<DeviceEntry> {
  const entry = await run(stripApprovals(call));
  if (entry.kind === "result") return { ...entry, wanted: undefined };
  if (entry.kind !== "asked") return entry;
  const { permission } = entry;
  if (permission.kind === "setUp") return entry;
  if (call.op === "verify" && permission.kind === "command")
    return runWithoutApprovals({ ...call, denied: [...call.denied, permission.command] }, run);
  const reason =
    permission.kind === "hosts"
      ? `This device does not allow ${permission.hosts.join(", ")}`
      : `This device has no sandbox${permission.kind === "command" ? ` (${permission.why})` : ""}`;
  const text = `Not run. ${reason}, and only its own settings can change that. Do without, or finish and say what you lack.`;
  if (call.op === "setUp") return { kind: "checked", role: "setUp", command: call.command, exitCode: null, text };
  return { kind: "result", call: ("call" in call && call.call) || "", outcome: "refused", text };
}

/** Keeps only the approvals to run checks without a service, since those grant no permission. */
function stripApprovals(call: DeviceCall): DeviceCall {
  if (!("approvals" in call)) return call;
  const approvals = call.approvals.filter(({ kind }) => kind === "without");
  if ("denied" in call) return { ...call, approvals, allowed: [] };
  return { ...call, approvals, ...(("job" in call || call.op === "browse") && { allowed: false }) };
}

/** This clone may lack the commit that the requester saw. The fallback is never this clone's own uncommitted work. */
export async function chooseAvailableBase(
  checkout: Checkout,
  remote: RemoteRepository,
  wanted: Base | null,
): Promise<{ base: Base; warnings: string[] }> {
  const objects = GitObjects.forCheckout(checkout);
  const getDefault = (): Promise<Base> => remote.fetchDefaultBranch().catch(() => remote.getLastKnownDefaultBranch());
  if (wanted?.kind !== "commit") return { base: await getDefault(), warnings: [] };
  if (await objects.resolveCommit(wanted.commit)) return { base: wanted, warnings: [] };
  if (wanted.branch) await remote.fetch(`refs/heads/${wanted.branch}`).catch(() => undefined);
  if (await objects.resolveCommit(wanted.head)) {
    const warning = "Its device has another clone than yours, so it starts without your uncommitted changes.";
    return { base: { ...wanted, commit: wanted.head }, warnings: wanted.commit === wanted.head ? [] : [warning] };
  }
  const warning = `Its device cannot fetch your commit ${wanted.head.slice(0, 8)}, so it starts from the default branch. Push first, or run a device on your own clone.`;
  return { base: await getDefault(), warnings: [warning] };
}
