import * as z from "zod";
import type { ToolCall } from "../../../domain/model";
import type { JobMark } from "../../../domain/session";
import type { State } from "../state";
import { answer, record, refuse, type Sight, type Situation, type Step, STUMBLED, type Tool, tool } from "./tool";

const MAX_AT_ONCE = 6;

export const delegateTool: Tool = tool({
  name: "delegate",
  description:
    "Start a sub-agent as a job, for research or a separate part of large work. Several run in parallel in your worktree, so give each its own files. It sees only task. You are told its report when it ends.",
  reach: "repeatable",
  parameters: z.object({ task: z.string().trim().min(1) }),
  plan({ task }, call, { state }): Step {
    if (state.subAgents.size >= MAX_AT_ONCE)
      return refuse(call, `${MAX_AT_ONCE} sub-agents are running. Wait for one to end.`);
    const subAgent = `a${state.subAgentCount + 1}`;
    return answer(call, `Started as job ${subAgent}.`, { kind: "delegate", subAgent, task });
  },
});

export const endTaskTool: Tool = tool({
  name: "finish",
  description: "End your jobs, and give the Worker your whole report as summary.",
  reach: "repeatable",
  parameters: z.object({ summary: z.string().optional(), details: z.string().optional() }),
  plan: (report, call, { state }) =>
    state.stumbled ? refuse(call, STUMBLED) : answer(call, "Finished.", { kind: "finish", ...report }),
});

/** Of the sub-agents that have ended without the model being told. */
export function reports({ subAgents }: State, sight: Sight): { text: string; job: JobMark }[] {
  return [...subAgents.keys()].flatMap((id) => {
    const status = sight.subAgent(id);
    return status.kind === "ended"
      ? [{ text: `Sub-agent ${id} has ended. ${status.report}`.trim(), job: ended(id) }]
      : [];
  });
}

/** Waits for any of them. If they all need a person, so does the ticket. */
export function awaitSubAgents({ state, sight }: Situation, untilMs?: number): Step {
  const statuses = [...state.subAgents.keys()].map((id) => sight.subAgent(id));
  const [first] = statuses;
  if (first?.kind === "pause" && statuses.every(({ kind }) => kind === "pause")) return first;
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

export function watchSubAgent(call: ToolCall, id: string, untilMs: number, situation: Situation): Step {
  const report = reports(situation.state, situation.sight).find(({ job }) => job.id === id);
  if (report) return record({ kind: "result", call: call.id, outcome: "ok", ...report });
  if (situation.hasNews || situation.now >= untilMs) return answer(call, `[Still running as job ${id}.]`);
  return awaitSubAgents(situation, untilMs);
}

export function stopSubAgent(call: ToolCall, id: string): Step {
  const text = `Sub-agent ${id} is stopped. Its changes to files stay.`;
  return record({ kind: "result", call: call.id, outcome: "ok", text, job: ended(id) });
}

function ended(id: string): JobMark {
  return { id, offset: 0, ended: true };
}
