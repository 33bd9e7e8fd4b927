import type * as z from "zod";
import type { Desk } from "../../../domain/desk";
import type { DeviceCall } from "../../../domain/device";
import type { ToolCall, ToolSpec } from "../../../domain/model";
import type { Effect, Entry } from "../../../domain/session";
import { parseArguments, toolSpec } from "../../../domain/tool";
import type { State } from "../state";

export interface Situation {
  state: State;
  desk: Desk;
  /** A message has arrived or a job has ended, so waiting is over. */
  hasNews: boolean;
  now: number;
}

export type Step =
  | { kind: "record"; entry: Entry }
  | { kind: "run"; calls: DeviceCall[] }
  | { kind: "wait"; jobs: string[]; untilMs: number };

/** What a tool touches. Calls that only read run in parallel; calls to the desk are safe to repeat. */
type Reach = "reads" | "changes" | "desk";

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

export function run(call: DeviceCall): Step {
  return { kind: "run", calls: [call] };
}

export function answer({ id }: ToolCall, text: string, effect?: Effect): Step {
  return { kind: "record", entry: { kind: "result", call: id, outcome: "ok", text, effect } };
}

export function refuse(call: ToolCall, why: string): Step {
  return { kind: "record", entry: refused(call, why) };
}

export function refused({ id }: ToolCall, why: string): Entry {
  return { kind: "result", call: id, outcome: "refused", text: `Not run. ${why}` };
}
