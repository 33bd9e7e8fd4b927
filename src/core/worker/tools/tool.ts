import * as z from "zod";
import type { CheckConsent } from "../../../domain/sessions/device-call";
import type { SessionEntry, ToolEffect } from "../../../domain/sessions/entry";
import type { ToolCall, ToolSpec } from "../../../domain/sessions/model";
import { removeThinking } from "../../../domain/sessions/reply-text";
import { createToolSpec, parseToolArguments } from "../../../domain/sessions/tool-calls";
import { recordEntry, type StepContext, type WorkerStep } from "../step";

export const EARLIER_CALL_FAILED = "An earlier call of this reply went wrong. Read its result first.";

/** A model may think aloud inside an argument, where no server looks for it. */
export const ResultText = z
  .string()
  .transform((text) => removeThinking(text) || undefined)
  .optional();

export interface WorkerTool {
  spec: ToolSpec;
  /**
   * - `reads`: the tool only reads from the device, so it runs in parallel with other such tools.
   * - `acts`: the tool may change something. After an interruption its outcome is unknown, and it is not run again.
   * - `repeatable`: the tool only touches the logs, so after an interruption it simply runs again.
   */
  sideEffects: "reads" | "acts" | "repeatable";
  /** Returns the next step for the call, and does not take it. It is asked again until the call has a result. */
  plan(call: ToolCall, context: StepContext): WorkerStep | Promise<WorkerStep>;
}

/** Makes a tool whose `plan` gets arguments that are already checked. Offer the tool to the model in `index.ts`. */
export function defineTool<T>(definition: {
  name: string;
  description: string;
  sideEffects: WorkerTool["sideEffects"];
  parameters: z.ZodType<T>;
  plan(input: T, call: ToolCall, context: StepContext): WorkerStep | Promise<WorkerStep>;
}): WorkerTool {
  return {
    spec: createToolSpec(definition.name, definition.description, definition.parameters),
    sideEffects: definition.sideEffects,
    plan(call, context): WorkerStep | Promise<WorkerStep> {
      const parsed = parseToolArguments(call, definition.parameters);
      return parsed.ok ? definition.plan(parsed.value, call, context) : refuseCall(call, parsed.problem);
    },
  };
}

export async function getCheckConsent({ state, host }: StepContext): Promise<CheckConsent> {
  const { allowedCommands: allowed, deniedCommands: denied, verification } = state;
  return { approvals: await host.listApprovals(), allowed, denied, notBefore: verification.checksNotBefore };
}

export function answerCall({ id }: ToolCall, text: string, effect?: ToolEffect): WorkerStep {
  return recordEntry({ kind: "result", call: id, outcome: "ok", text, effect });
}

export function refuseCall(call: ToolCall, reason: string): WorkerStep {
  return recordEntry(createRefusedResult(call, reason));
}

export function createRefusedResult({ id }: ToolCall, reason: string): SessionEntry {
  return { kind: "result", call: id, outcome: "refused", text: `Not run. ${reason}` };
}
