import * as z from "zod";
import { NoteText } from "../../../domain/knowledge/note";
import { MessageText } from "../../../domain/messages/trigger";
import type { WorkerStep } from "../step";
import { answerCall, defineTool, refuseCall } from "./tool";

const MAX_HAND_OVERS = 3;

export const rememberTool = defineTool({
  name: "remember",
  description: "Rarely: propose a line for later tickets: a hard-won fact, or a person's lasting rule verbatim.",
  sideEffects: "repeatable",
  parameters: z.object({ text: NoteText, trigger: z.string().optional(), forTeam: z.boolean().optional() }),
  plan: (note, call, { state }) =>
    note.trigger === undefined || state.knownTriggers.has(note.trigger)
      ? answerCall(call, "Proposed. You are told if it takes effect.", { kind: "remember", ...note })
      : refuseCall(call, `You have had no trigger ${note.trigger}.`),
});

export const handOverTool = defineTool({
  name: "hand_over",
  description:
    "Give part of the work to another specialist, as a linked ticket that answers the requester itself. It sees only the task. With after, it waits for your result and starts from your files.",
  sideEffects: "repeatable",
  parameters: z.object({ specialist: z.string(), task: MessageText, after: z.boolean().optional() }),
  plan(input, call, { state }): WorkerStep {
    if (!state.colleagues.includes(input.specialist))
      return refuseCall(call, `The other specialists are ${state.colleagues.join(", ")}.`);
    if (state.handOverCount >= MAX_HAND_OVERS)
      return refuseCall(call, `A ticket can hand over ${MAX_HAND_OVERS} times.`);
    return answerCall(call, "Handed over. Do not wait for it: finish your own part.", { kind: "handOver", ...input });
  },
});
