import type * as z from "zod";
import type { Desk } from "../../../domain/desk";
import type { Consent, DeviceCall } from "../../../domain/device";
import type { ToolCall, ToolSpec } from "../../../domain/model";
import type { Effect, Entry, EntryOf } from "../../../domain/session";
import { parseArguments, toolSpec } from "../../../domain/tool";
import type { Session } from "../session";
import type { State } from "../state";

export const STUMBLED = "An earlier call of this reply went wrong. Read its result first.";

export interface Pause {
  kind: "pause";
  entry: EntryOf<"paused" | "blocked">;
}

export type SubAgentStatus = { kind: "running" } | Pause | { kind: "ended"; report: string };

/** What only the driver can see. */
export interface Sight {
  isLive(job: string): boolean;
  subAgent(id: string): SubAgentStatus;
}

export interface Situation {
  state: State;
  session: Session;
  desk: Desk;
  sight: Sight;
  hasMessage: boolean;
  /** A message has arrived, or a job or a sub-agent has ended, so waiting is over. */
  hasNews: boolean;
  now: number;
}

export type Step =
  | { kind: "record"; entry: Entry }
  /** Run these together, and append their outcomes in this order. */
  | { kind: "run"; calls: DeviceCall[] }
  /** Until one of the jobs ends, a sub-agent stops running, the time comes, or a message arrives. */
  | { kind: "wait"; jobs: string[]; untilMs?: number }
  /** It cannot go on without a person. The ticket's own session records that, with this entry. */
  | Pause;

/**
 * - `reads`: runs in parallel with its like.
 * - `acts`: after an interruption its outcome is unknown.
 * - `repeatable`: touches only the logs, so it is simply done again.
 */
type Reach = "reads" | "acts" | "repeatable";

export interface Tool {
  spec: ToolSpec;
  reach: Reach;
  plan(call: ToolCall, situation: Situation): Step | Promise<Step>;
}

export function tool<T>(definition: {
  name: string;
  description: string;
  reach: Reach;
  parameters: z.ZodType<T>;
  plan(parameters: T, call: ToolCall, situation: Situation): Step | Promise<Step>;
}): Tool {
  return {
    spec: toolSpec(definition.name, definition.description, definition.parameters),
    reach: definition.reach,
    plan(call: ToolCall, situation: Situation): Step | Promise<Step> {
      const parsed = parseArguments(call, definition.parameters);
      return parsed.ok ? definition.plan(parsed.value, call, situation) : refuse(call, parsed.problem);
    },
  };
}

export async function consentOf({ state, desk }: Situation): Promise<Consent> {
  const { allowed, denied, handover } = state;
  return { approvals: await desk.approvals(), allowed, denied, notBefore: handover.notBefore };
}

export function run(call: DeviceCall): Step {
  return { kind: "run", calls: [call] };
}

export function record(entry: Entry): Step {
  return { kind: "record", entry };
}

export function answer({ id }: ToolCall, text: string, effect?: Effect): Step {
  return record({ kind: "result", call: id, outcome: "ok", text, effect });
}

export function refuse(call: ToolCall, why: string): Step {
  return record(refused(call, why));
}

export function refused({ id }: ToolCall, why: string): Entry {
  return { kind: "result", call: id, outcome: "refused", text: `Not run. ${why}` };
}
