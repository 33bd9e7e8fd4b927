import * as z from "zod";
import type { Completion, ModelMessage } from "../../domain/sessions/model";
import { NO_SPEND } from "../../domain/sessions/spend";
import type { Clock } from "../../ports/clock";
import type { Model, ModelRequest } from "../../ports/model";
import { BUG_FIX_REQUEST, OPENING_REQUESTS, type RecordedRequest } from "./recording";

const PAUSE_MS = 700;
const NO_RECORDED_REPLY =
  "The tour has no recorded reply to this. End the tour and set up a model to send your own requests.";

const BriefedTriggers = z.object({ triggers: z.array(z.object({ id: z.string(), text: z.string() })) });

/** Plays the tour's replies back, at a pace that can be followed. */
export function createRecordedModel(clock: Clock): Model {
  return {
    findSetupProblem: () => undefined,
    async complete({ role, messages }: ModelRequest, signal: AbortSignal): Promise<Completion> {
      await clock.sleep(PAUSE_MS, signal);
      signal.throwIfAborted();
      const calls = (role === "router" ? recordedRouterCalls(messages) : recordedWorkerCalls(messages)).map(
        ([name, parameters], index) => ({
          id: `recorded_${messages.length}_${index}`,
          name,
          arguments: JSON.stringify(parameters),
        }),
      );
      return { model: "recorded", text: "", calls, cutOff: false, spend: NO_SPEND };
    },
  };
}

function recordedRouterCalls(messages: ModelMessage[]): RecordedRequest["steps"][number] {
  const { triggers } = BriefedTriggers.parse(JSON.parse(messages[1]?.text ?? ""));
  const decisions = triggers.map(({ id, text }) => ({
    trigger: id,
    ...([...OPENING_REQUESTS, BUG_FIX_REQUEST].find((scene) => scene.text === text)?.decision ?? {
      action: "ignore",
      reason: "Not part of the recording.",
      reply: NO_RECORDED_REPLY,
    }),
  }));
  return [["decide", { decisions }]];
}

function recordedWorkerCalls(messages: ModelMessage[]): RecordedRequest["steps"][number] {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const scene = [...OPENING_REQUESTS, BUG_FIX_REQUEST].find(({ text }) => messages[asked]?.text.includes(text));
  const step = messages.slice(asked).filter(({ role }) => role === "assistant").length;
  return scene?.steps[step] ?? [["finish", { summary: NO_RECORDED_REPLY }]];
}
