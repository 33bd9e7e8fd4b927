import type * as z from "zod";
import type { CheckConsent } from "../../../domain/sessions/device-call";
import type { SessionEntry, ToolEffect } from "../../../domain/sessions/entry";
import type { ToolCall, ToolSpec } from "../../../domain/sessions/model";
import { createToolSpec, parseToolArguments } from "../../../domain/sessions/tool-calls";
import type { WorkerHost } from "../../../ports/worker-host";
import type { Session } from "../session";
import type { WorkerState } from "../state";
import { type JobStatus, recordEntry, type WorkerStep } from "../step";

export const EARLIER_CALL_FAILED = "An earlier call of this reply went wrong. Read its result first.";

export interface ToolContext {
  state: WorkerState;
  session: Session;
  host: WorkerHost;
  jobStatus: JobStatus;
  hasMessage: boolean;
  /** A message has arrived, or a job or a sub-agent has ended, so waiting is over. */
  hasNews: boolean;
  now: number;
}

/**
 * - `reads`: runs in parallel with its like.
 * - `acts`: after an interruption its outcome is unknown.
 * - `repeatable`: touches only the logs, so it is simply done again.
 */
type SideEffects = "reads" | "acts" | "repeatable";

export interface WorkerTool {
  spec: ToolSpec;
  reach: SideEffects;
  plan(call: ToolCall, situation: ToolContext): WorkerStep | Promise<WorkerStep>;
}

export function defineTool<T>(definition: {
  name: string;
  description: string;
  reach: SideEffects;
  parameters: z.ZodType<T>;
  plan(parameters: T, call: ToolCall, situation: ToolContext): WorkerStep | Promise<WorkerStep>;
}): WorkerTool {
  return {
    spec: createToolSpec(definition.name, definition.description, definition.parameters),
    reach: definition.reach,
    plan(call: ToolCall, situation: ToolContext): WorkerStep | Promise<WorkerStep> {
      const parsed = parseToolArguments(call, definition.parameters);
      return parsed.ok ? definition.plan(parsed.value, call, situation) : refuseCall(call, parsed.problem);
    },
  };
}

export async function getCheckConsent({ state, host: desk }: ToolContext): Promise<CheckConsent> {
  const { allowed, denied, handover } = state;
  return { approvals: await desk.listApprovals(), allowed, denied, notBefore: handover.notBefore };
}

export function answerCall({ id }: ToolCall, text: string, effect?: ToolEffect): WorkerStep {
  return recordEntry({ kind: "result", call: id, outcome: "ok", text, effect });
}

export function refuseCall(call: ToolCall, why: string): WorkerStep {
  return recordEntry(createRefusedResult(call, why));
}

export function createRefusedResult({ id }: ToolCall, why: string): SessionEntry {
  return { kind: "result", call: id, outcome: "refused", text: `Not run. ${why}` };
}
