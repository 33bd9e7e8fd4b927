import * as z from "zod";
import { answer, record, refuse, type Step, STUMBLED, type Tool, tool } from "./tool";

const words = z.string().trim().min(1);
const optionalWords = z
  .string()
  .trim()
  .transform((text) => text || undefined)
  .optional();

export const deskTools: Tool[] = [
  tool({
    name: "report",
    description: "Note a milestone of long work in one line, and go on.",
    reach: "repeatable",
    parameters: z.object({ text: words }),
    plan: ({ text }, call) => answer(call, "Noted.", { kind: "report", text }),
  }),
  tool({
    name: "ask",
    description: "Ask the requester. Your jobs end, and the ticket waits for the answer.",
    reach: "repeatable",
    parameters: z.object({ question: words, options: z.array(words).optional() }),
    plan: (question, call) => answer(call, "Asked. The answer will come as a message.", { kind: "ask", ...question }),
  }),
  tool({
    name: "hand_back",
    description: "Return a message that asks for separate work, or for this ticket to stop.",
    reach: "repeatable",
    parameters: z.object({ trigger: words, reason: words }),
    plan({ trigger, reason }, call, { state }): Step {
      if (state.returnable.has(trigger)) {
        const text =
          "Handed back; the Router will answer it. Go on with your own work, or if none is left, call finish with no arguments.";
        return answer(call, text, { kind: "handBack", trigger, reason });
      }
      const choices = [...state.returnable].join(", ") || "none";
      return refuse(
        call,
        `A ticket's own request, or a message that was handed back before, is yours to answer. Triggers that you can hand back: ${choices}.`,
      );
    },
  }),
];

export const planTool: Tool = tool({
  name: "plan",
  description: "Put your plan to the requester, in short Markdown: what you will change, and how you will test it.",
  reach: "repeatable",
  parameters: z.object({ text: words }),
  plan: ({ text }, call, { state }) =>
    state.mustPlan ? record({ kind: "asked", permission: { kind: "plan", text } }) : answer(call, "Approved. Go on."),
});

export const finishTool: Tool = tool({
  name: "finish",
  description:
    "End your jobs and deliver the result. summary: the outcome in one or two lines, which may be all that the requester reads. details: in Markdown, what a reviewer needs, such as the cause and how you tested. check: a command that passes only if your change works; the runtime runs it, and the project's own checks, on your commit.",
  reach: "repeatable",
  parameters: z.object({ summary: optionalWords, details: optionalWords, check: optionalWords }),
  plan(result, call, { state }): Step {
    if (state.stumbled) return refuse(call, STUMBLED);
    if (state.subAgents.size > 0)
      return refuse(call, `Wait for ${[...state.subAgents.keys()].join(", ")} first, or stop them.`);
    return answer(call, "Finished.", { kind: "finish", ...result });
  },
});
