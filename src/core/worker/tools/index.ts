import * as z from "zod";
import type { ToolCall, ToolSpec } from "../../../domain/sessions/model";
import { parseToolArguments } from "../../../domain/sessions/tool-calls";
import type { WorkerState } from "../state";
import { runOnDevice, type WorkerStep } from "../step";
import { fileTools } from "./files";
import { jobTools, reproduceTool } from "./jobs";
import { recallTool } from "./recall";
import { finishTool, planTool, requesterTools } from "./requester";
import { delegateTool, subAgentFinishTool } from "./sub-agents";
import { handOverTool, rememberTool } from "./team";
import { refuseCall, type ToolContext, type WorkerTool } from "./tool";

const common = [...fileTools, ...jobTools, recallTool];

/** The order is fixed, because the tools are part of the cached prefix. A sub-agent speaks only to its Worker. */
function toolsOf({ subAgent, planFirst, colleagues, mcpTools }: WorkerState): WorkerTool[] {
  const optional = [...(colleagues.length > 0 ? [handOverTool] : []), ...(planFirst ? [planTool] : [])];
  const own = [finishTool, reproduceTool, delegateTool, ...requesterTools, rememberTool, ...optional];
  return [...common, ...(subAgent ? [subAgentFinishTool] : own), ...mcpTools.map(mcpTool)];
}

function mcpTool(spec: ToolSpec): WorkerTool {
  return {
    spec,
    reach: "acts",
    plan(call): WorkerStep {
      const input = parseToolArguments(call, z.looseObject({}));
      return input.ok
        ? runOnDevice({ op: "mcp", call: call.id, tool: spec.name, input: input.value })
        : refuseCall(call, input.problem);
    },
  };
}

export function listToolSpecs(state: WorkerState): ToolSpec[] {
  return toolsOf(state).map(({ spec }) => spec);
}

export function mayHaveActed(call: ToolCall, state: WorkerState): boolean {
  const reach = toolFor(call, state)?.reach;
  return reach === "reads" || reach === "acts";
}

/** The next step for the first open call, together with any calls after it that can run at the same time. */
export async function planOpenCalls(situation: ToolContext): Promise<WorkerStep> {
  const onlyReads = (call: ToolCall): boolean => toolFor(call, situation.state)?.reach === "reads";
  const [first, ...rest] = situation.state.openCalls as [ToolCall, ...ToolCall[]];
  const step = await planCall(first, situation);
  if (step.kind !== "run" || !onlyReads(first)) return step;
  for (const call of rest) {
    const next = onlyReads(call) ? await planCall(call, situation) : undefined;
    if (next?.kind !== "run") break;
    step.calls.push(...next.calls);
  }
  return step;
}

function planCall(call: ToolCall, situation: ToolContext): WorkerStep | Promise<WorkerStep> {
  const { state } = situation;
  if (state.cutOff)
    return refuseCall(
      call,
      "Your reply was cut off by the output limit. Send less at a time, such as a long file in parts.",
    );
  const tool = toolFor(call, state);
  if (
    state.mustPlan &&
    (tool === delegateTool || tool === handOverTool || (tool?.reach === "acts" && call.name !== "fetch"))
  )
    return refuseCall(call, "Your plan has not been approved. Call plan first.");
  if (tool) return tool.plan(call, situation);
  return refuseCall(
    call,
    `There is no tool "${call.name}". The tools are ${listToolSpecs(state)
      .map(({ name }) => name)
      .join(", ")}.`,
  );
}

function toolFor({ name }: ToolCall, state: WorkerState): WorkerTool | undefined {
  return toolsOf(state).find(({ spec }) => spec.name === name);
}
