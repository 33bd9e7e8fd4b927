import { LIMIT_SETTINGS, type MachineResource, type Runaway } from "../../domain/machine";
import { formatByteSize } from "../../lib/format";

/** With less than this left, the machine has run out. */
export const RESERVED_BYTES = { memory: 250_000_000, disk: 500_000_000 };
/** Ending a command that uses less than this would not help a machine that has run out. */
export const MIN_BLAMED_BYTES = 1_000_000_000;

type ResourceAmounts = Record<MachineResource, number>;

/** Picks each command that is over a limit. If there is none, and the machine has run out, picks its largest user. */
export function findRunaways<Command>(
  usage: Map<Command, ResourceAmounts>,
  limits: ResourceAmounts,
  free: Record<"memory" | "disk", number>,
): Map<Command, Runaway> {
  const runaways = new Map<Command, Runaway>();
  for (const [command, used] of usage) {
    const resource = (["processes", "memory", "disk"] as const).find((name) => used[name] > limits[name]);
    if (resource) runaways.set(command, { resource, used: used[resource], limit: limits[resource] });
  }
  for (const resource of ["memory", "disk"] as const) {
    if (runaways.size > 0 || free[resource] >= RESERVED_BYTES[resource]) continue;
    const [largest] = [...usage].sort(([, one], [, other]) => other[resource] - one[resource]);
    if (largest && largest[1][resource] >= MIN_BLAMED_BYTES)
      runaways.set(largest[0], { resource, used: largest[1][resource] });
  }
  return runaways;
}

/** The text for the Worker, and for a check's output. */
export function describeRunaway({ resource, used, limit }: Runaway): string {
  const format = resource === "processes" ? String : formatByteSize;
  const [deed, advice] = {
    memory: [`used ${format(used)} of memory`, "Look for a leak or an endless loop, or run less at once."],
    processes: [`had ${used} processes`, "Look for a program that starts itself, or run less at once."],
    disk: [`wrote ${format(used)} to the disk`, "Delete what it wrote, and look for an endless loop."],
  }[resource];
  const rule =
    limit === undefined ? "the machine had no more" : `the limit is ${format(limit)} (${LIMIT_SETTINGS[resource]})`;
  return `[Superagent ended a command because it ${deed}, and ${rule}. ${advice}]`;
}
