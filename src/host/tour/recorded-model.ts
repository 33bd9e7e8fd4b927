import * as z from "zod";
import type { Clock } from "../../domain/clock";
import { type Completion, type Model, type ModelMessage, type ModelRequest, NO_SPEND } from "../../domain/model";
import { FIX, type Scene, SCENES } from "./recording";

const PAUSE_MS = 700;
const UNRECORDED = "The tour has no recorded reply to this. End the tour and set up a model to send your own requests.";

const Briefing = z.object({ triggers: z.array(z.object({ id: z.string(), text: z.string() })) });

/** Plays the tour's replies back, at a pace that can be followed. */
export function recordedModel(clock: Clock): Model {
  return {
    problem: () => undefined,
    async complete({ role, messages }: ModelRequest, signal: AbortSignal): Promise<Completion> {
      await clock.sleep(PAUSE_MS, signal);
      signal.throwIfAborted();
      const calls = (role === "router" ? route(messages) : work(messages)).map(([name, parameters], index) => ({
        id: `recorded_${messages.length}_${index}`,
        name,
        arguments: JSON.stringify(parameters),
      }));
      return { model: "recorded", text: "", calls, cutOff: false, spend: NO_SPEND };
    },
  };
}

function route(messages: ModelMessage[]): Scene["steps"][number] {
  const { triggers } = Briefing.parse(JSON.parse(messages[1]?.text ?? ""));
  const decisions = triggers.map(({ id, text }) => ({
    trigger: id,
    ...([...SCENES, FIX].find((scene) => scene.text === text)?.decision ?? {
      action: "ignore",
      reason: "Not part of the recording.",
      reply: UNRECORDED,
    }),
  }));
  return [["decide", { decisions }]];
}

function work(messages: ModelMessage[]): Scene["steps"][number] {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const scene = [...SCENES, FIX].find(({ text }) => messages[asked]?.text.includes(text));
  const step = messages.slice(asked).filter(({ role }) => role === "assistant").length;
  return scene?.steps[step] ?? [["finish", { summary: UNRECORDED }]];
}
