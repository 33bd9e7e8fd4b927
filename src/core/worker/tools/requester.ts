import * as z from "zod";
import type { ToolCall } from "../../../domain/sessions/model";
import { recordEntry, type StepContext, type WorkerStep } from "../step";
import { PAGES_DESCRIPTION, PagesArgument } from "./pages";
import { answerCall, defineTool, EARLIER_CALL_FAILED, refuseCall, ResultText } from "./tool";

const requiredText = z.string().trim().min(1);
const optionalText = z
  .string()
  .trim()
  .transform((text) => text || undefined)
  .optional();

export const requesterTools = [
  defineTool({
    name: "report",
    description: "Note a milestone of long work in one line, and go on.",
    sideEffects: "repeatable",
    parameters: z.object({ text: requiredText }),
    plan: ({ text }, call) => answerCall(call, "Noted.", { kind: "report", text }),
  }),
  defineTool({
    name: "ask",
    description: "Ask the requester. Your jobs end, and the ticket waits for the answer.",
    sideEffects: "repeatable",
    parameters: z.object({ question: requiredText, options: z.array(requiredText).optional() }),
    plan: (input, call) => answerCall(call, "Asked. The answer will come as a message.", { kind: "ask", ...input }),
  }),
  defineTool({
    name: "hand_back",
    description: "Return a message that asks for separate work, or for this ticket to stop.",
    sideEffects: "repeatable",
    parameters: z.object({ trigger: requiredText, reason: requiredText }),
    plan({ trigger, reason }, call, { state }): WorkerStep {
      const choices = [...state.returnableTriggers].join(", ") || "none";
      const refusal = `A ticket's own request, or a message that was handed back before, is yours to answer. Triggers that you can hand back: ${choices}.`;
      if (!state.returnableTriggers.has(trigger)) return refuseCall(call, refusal);
      const text =
        "Handed back; the Router will answer it. Go on with your own work, or if none is left, call finish with no arguments.";
      return answerCall(call, text, { kind: "handBack", trigger, reason });
    },
  }),
];

export const planTool = defineTool({
  name: "plan",
  description: "Put your plan to the requester, in short Markdown: what you will change, and how you will test it.",
  sideEffects: "repeatable",
  parameters: z.object({ text: requiredText }),
  plan: ({ text }, call, { state }) =>
    state.needsPlanApproval
      ? recordEntry({ kind: "asked", permission: { kind: "plan", text } })
      : answerCall(call, "Approved. Go on."),
});

const FinishArguments = z.object({ summary: ResultText, details: ResultText, check: optionalText });

const finishDefinition = {
  name: "finish",
  description:
    "End your jobs and deliver the result. summary: the outcome in one or two lines, which may be all that the requester reads. details: in Markdown, what a reviewer needs, such as the cause and how you tested. check: a command that passes only if your change works; the runtime runs it, and the project's own checks, on your commit.",
  sideEffects: "repeatable" as const,
  plan(result: z.infer<typeof FinishArguments>, call: ToolCall, { state }: StepContext): WorkerStep {
    if (state.hasFailedCall) return refuseCall(call, EARLIER_CALL_FAILED);
    if (state.subAgents.size > 0)
      return refuseCall(call, `Wait for ${[...state.subAgents.keys()].join(", ")} first, or stop them.`);
    return answerCall(call, "Finished.", { kind: "finish", ...result });
  },
};

export const finishTool = defineTool({ ...finishDefinition, parameters: FinishArguments });

/** Takes the place of `finishTool` where pictures can be taken. */
export const finishWithPagesTool = defineTool({
  ...finishDefinition,
  description: `${finishDefinition.description} ${PAGES_DESCRIPTION}`,
  parameters: FinishArguments.extend({ pages: PagesArgument.optional() }),
});
