import * as z from "zod";
import { VERDICT_TOOL } from "../../domain/review/verdict";
import type { Completion, ModelMessage } from "../../domain/sessions/model";
import { NO_SPEND } from "../../domain/sessions/spend";
import type { Clock } from "../../ports/clock";
import type { Model, ModelRequest } from "../../ports/model";
import { BUG_FIX_REQUEST, OPENING_REQUESTS, type RecordedCall } from "./recording";

const PAUSE_MS = 700;
const ALL_REQUESTS = [...OPENING_REQUESTS, BUG_FIX_REQUEST];
const NO_RECORDED_REPLY =
  "The tour has no recorded reply to this. End the tour and set up a model to send your own requests.";

const BriefedTriggers = z.object({ triggers: z.array(z.object({ id: z.string(), text: z.string() })) });

/** Plays the tour's replies back, slowly enough for a person to follow. */
export function createRecordedModel(clock: Clock): Model {
  return {
    findSetupProblem: () => undefined,
    async complete({ role, messages, tools }: ModelRequest, signal: AbortSignal): Promise<Completion> {
      await clock.sleep(PAUSE_MS, signal);
      signal.throwIfAborted();
      const findTicketCalls = tools.includes(VERDICT_TOOL) ? findReviewerCalls : findWorkerCalls;
      const recorded = role === "router" ? findRouterCalls(messages) : findTicketCalls(messages);
      const calls = recorded.map(([name, parameters], index) => ({
        id: `recorded_${messages.length}_${index}`,
        name,
        arguments: JSON.stringify(parameters),
      }));
      return { model: "recorded", text: "", calls, cutOff: false, spend: NO_SPEND };
    },
  };
}

function findRouterCalls(messages: ModelMessage[]): RecordedCall[] {
  const { triggers } = BriefedTriggers.parse(JSON.parse(messages[1]?.text ?? ""));
  const ignore = { action: "ignore", reason: "Not part of the recording.", reply: NO_RECORDED_REPLY };
  const decisions = triggers.map(({ id, text }) => ({
    trigger: id,
    ...(ALL_REQUESTS.find((request) => request.text === text)?.decision ?? ignore),
  }));
  return [["decide", { decisions }]];
}

function findReviewerCalls([, brief]: ModelMessage[]): RecordedCall[] {
  const summary = ALL_REQUESTS.findLast(({ text }) => brief?.text.includes(text))?.review;
  return [["verdict", { verdict: summary ? "approve" : "escalate", summary: summary ?? NO_RECORDED_REPLY }]];
}

function findWorkerCalls(messages: ModelMessage[]): RecordedCall[] {
  const requestIndex = messages.findLastIndex(({ role }) => role === "user");
  const request = ALL_REQUESTS.find(({ text }) => messages[requestIndex]?.text.includes(text));
  const step = messages.slice(requestIndex).filter(({ role }) => role === "assistant").length;
  return request?.steps[step] ?? [["finish", { summary: NO_RECORDED_REPLY }]];
}
