import * as z from "zod";
import type { ToolCall, ToolSpec } from "../../../domain/model";
import { parseArguments } from "../../../domain/tool";
import type { State } from "../state";
import { deskTools, finishTool, planTool } from "./desk";
import { fileTools } from "./files";
import { jobTools, reproduceTool } from "./jobs";
import { recallTool } from "./recall";
import { delegateTool, endTaskTool } from "./sub-agents";
import { handOverTool, rememberTool } from "./team";
import { refuse, run, type Situation, type Step, type Tool } from "./tool";

const common = [...fileTools, ...jobTools, recallTool];

/** The order is fixed, because the tools are part of the cached prefix. A sub-agent speaks only to its Worker. */
function toolsOf({ subAgent, planFirst, colleagues, mcpTools }: State): Tool[] {
  const optional = [...(colleagues.length > 0 ? [handOverTool] : []), ...(planFirst ? [planTool] : [])];
  const own = [finishTool, reproduceTool, delegateTool, ...deskTools, rememberTool, ...optional];
  return [...common, ...(subAgent ? [endTaskTool] : own), ...mcpTools.map(mcpTool)];
}

function mcpTool(spec: ToolSpec): Tool {
  return {
    spec,
    reach: "acts",
    plan(call): Step {
      const input = parseArguments(call, z.looseObject({}));
      return input.ok
        ? run({ op: "mcp", call: call.id, tool: spec.name, input: input.value })
        : refuse(call, input.problem);
    },
  };
}

export function toolSpecs(state: State): ToolSpec[] {
  return toolsOf(state).map(({ spec }) => spec);
}

export function mayHaveActed(call: ToolCall, state: State): boolean {
  const reach = toolFor(call, state)?.reach;
  return reach === "reads" || reach === "acts";
}

/** The next step for the first open call, together with any calls after it that can run at the same time. */
export async function plan(situation: Situation): Promise<Step> {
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

function planCall(call: ToolCall, situation: Situation): Step | Promise<Step> {
  const { state } = situation;
  if (state.cutOff)
    return refuse(
      call,
      "Your reply was cut off by the output limit. Send less at a time, such as a long file in parts.",
    );
  const tool = toolFor(call, state);
  if (
    state.mustPlan &&
    (tool === delegateTool || tool === handOverTool || (tool?.reach === "acts" && call.name !== "fetch"))
  )
    return refuse(call, "Your plan has not been approved. Call plan first.");
  if (tool) return tool.plan(call, situation);
  return refuse(
    call,
    `There is no tool "${call.name}". The tools are ${toolSpecs(state)
      .map(({ name }) => name)
      .join(", ")}.`,
  );
}

function toolFor({ name }: ToolCall, state: State): Tool | undefined {
  return toolsOf(state).find(({ spec }) => spec.name === name);
}
