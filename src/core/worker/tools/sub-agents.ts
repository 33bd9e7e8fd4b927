import * as z from "zod";
import type { JobProgress } from "../../../domain/sessions/entry";
import type { ToolCall } from "../../../domain/sessions/model";
import type { WorkerState } from "../state";
import { type JobStatus, recordEntry, type WorkerStep } from "../step";
import { answerCall, defineTool, EARLIER_CALL_FAILED, refuseCall, type ToolContext, type WorkerTool } from "./tool";

const MAX_AT_ONCE = 6;

export const delegateTool: WorkerTool = defineTool({
  name: "delegate",
  description:
    "Start a sub-agent as a job, for research or a separate part of large work. Several run in parallel in your worktree, so give each its own files. It sees only task. You are told its report when it ends.",
  reach: "repeatable",
  parameters: z.object({ task: z.string().trim().min(1) }),
  plan({ task }, call, { state }): WorkerStep {
    if (state.subAgents.size >= MAX_AT_ONCE)
      return refuseCall(call, `${MAX_AT_ONCE} sub-agents are running. Wait for one to end.`);
    const subAgent = `a${state.subAgentCount + 1}`;
    return answerCall(call, `Started as job ${subAgent}.`, { kind: "delegate", subAgent, task });
  },
});

export const subAgentFinishTool: WorkerTool = defineTool({
  name: "finish",
  description: "End your jobs, and give the Worker your whole report as summary.",
  reach: "repeatable",
  parameters: z.object({ summary: z.string().optional(), details: z.string().optional() }),
  plan: (report, call, { state }) =>
    state.stumbled
      ? refuseCall(call, EARLIER_CALL_FAILED)
      : answerCall(call, "Finished.", { kind: "finish", ...report }),
});

/** Of the sub-agents that have ended without the model being told. */
export function listSubAgentReports(
  { subAgents }: WorkerState,
  sight: JobStatus,
): { text: string; job: JobProgress }[] {
  return [...subAgents.keys()].flatMap((id) => {
    const status = sight.getSubAgentStatus(id);
    return status.kind === "ended"
      ? [{ text: `Sub-agent ${id} has ended. ${status.report}`.trim(), job: ended(id) }]
      : [];
  });
}

/** Waits for any of them. If they all need a person, so does the ticket. */
export function awaitSubAgents({ state, jobStatus: sight }: ToolContext, untilMs?: number): WorkerStep {
  const statuses = [...state.subAgents.keys()].map((id) => sight.getSubAgentStatus(id));
  const [first] = statuses;
  if (first?.kind === "pause" && statuses.every(({ kind }) => kind === "pause")) return first;
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

export function watchSubAgent(call: ToolCall, id: string, untilMs: number, situation: ToolContext): WorkerStep {
  const report = listSubAgentReports(situation.state, situation.jobStatus).find(({ job }) => job.id === id);
  if (report) return recordEntry({ kind: "result", call: call.id, outcome: "ok", ...report });
  if (situation.hasNews || situation.now >= untilMs) return answerCall(call, `[Still running as job ${id}.]`);
  return awaitSubAgents(situation, untilMs);
}

export function stopSubAgent(call: ToolCall, id: string): WorkerStep {
  const text = `Sub-agent ${id} is stopped. Its changes to files stay.`;
  return recordEntry({ kind: "result", call: call.id, outcome: "ok", text, job: ended(id) });
}

function ended(id: string): JobProgress {
  return { id, offset: 0, ended: true };
}
