import * as z from "zod";
import type { EntryOf } from "../../../domain/sessions/entry";
import type { ToolCall } from "../../../domain/sessions/model";
import { endedJob } from "../state";
import { recordEntry, type StepContext, type WorkerStep } from "../step";
import { answerCall, defineTool, EARLIER_CALL_FAILED, refuseCall, ResultText } from "./tool";

const MAX_SUB_AGENTS = 6;

type SubAgentReport = Required<Pick<EntryOf<"note">, "text" | "job">>;

export const delegateTool = defineTool({
  name: "delegate",
  description:
    "Start a sub-agent as a job, for research or a separate part of large work. Several run in parallel in your worktree, so give each its own files. It sees only task. You are told its report when it ends.",
  sideEffects: "repeatable",
  parameters: z.object({ task: z.string().trim().min(1) }),
  plan({ task }, call, { state }): WorkerStep {
    if (state.subAgents.size >= MAX_SUB_AGENTS)
      return refuseCall(call, `${MAX_SUB_AGENTS} sub-agents are running. Wait for one to end.`);
    const subAgent = `a${state.subAgentCount + 1}`;
    return answerCall(call, `Started as job ${subAgent}.`, { kind: "delegate", subAgent, task });
  },
});

export const subAgentFinishTool = defineTool({
  name: "finish",
  description: "End your jobs, and give the Worker your whole report as summary.",
  sideEffects: "repeatable",
  parameters: z.object({ summary: ResultText, details: ResultText }),
  plan: (report, call, { state }) =>
    state.hasFailedCall
      ? refuseCall(call, EARLIER_CALL_FAILED)
      : answerCall(call, "Finished.", { kind: "finish", ...report }),
});

/** Returns the reports of the sub-agents that have ended, and whose end the model has not seen. */
export function listSubAgentReports({ state, jobStatus }: Pick<StepContext, "state" | "jobStatus">): SubAgentReport[] {
  return [...state.subAgents.keys()].flatMap((id) => {
    const status = jobStatus.getSubAgentStatus(id);
    if (status.kind !== "ended") return [];
    return { text: `Sub-agent ${id} has ended. ${status.report}`.trim(), job: endedJob(id) };
  });
}

/** Waits for any sub-agent or job to end. If every sub-agent needs a person, the ticket pauses instead. */
export function awaitSubAgents({ state, jobStatus }: StepContext, untilMs?: number): WorkerStep {
  const statuses = [...state.subAgents.keys()].map((id) => jobStatus.getSubAgentStatus(id));
  const [first] = statuses;
  if (first?.kind === "pause" && statuses.every(({ kind }) => kind === "pause")) return first;
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

export function watchSubAgent(call: ToolCall, id: string, untilMs: number, context: StepContext): WorkerStep {
  const report = listSubAgentReports(context).find(({ job }) => job.id === id);
  if (report) return recordEntry({ kind: "result", call: call.id, outcome: "ok", ...report });
  if (context.hasNews || context.clock.now() >= untilMs) return answerCall(call, `[Still running as job ${id}.]`);
  return awaitSubAgents(context, untilMs);
}

export function stopSubAgent(call: ToolCall, id: string): WorkerStep {
  const text = `Sub-agent ${id} is stopped. Its changes to files stay.`;
  return recordEntry({ kind: "result", call: call.id, outcome: "ok", text, job: endedJob(id) });
}
