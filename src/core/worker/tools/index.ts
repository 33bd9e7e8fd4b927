import type { ToolCall, ToolSpec } from "../../../domain/sessions/model";
import { parseMcpArguments } from "../../../domain/sessions/tool-calls";
import type { WorkerState } from "../state";
import { runOnDevice, type StepContext, type WorkerStep } from "../step";
import { browserTool } from "./browser";
import { fileTools } from "./files";
import { jobTools, reproduceTool } from "./jobs";
import { recallTool } from "./recall";
import { finishTool, finishWithPagesTool, planTool, requesterTools } from "./requester";
import { delegateTool, subAgentFinishTool } from "./sub-agents";
import { handOverTool, rememberTool } from "./team";
import { refuseCall, type WorkerTool } from "./tool";

// To add a tool, make it with `defineTool` in this folder, and add it to one of these lists. A tool that works on the
// device also needs an `op` in `DeviceCall`, and a tool that asks something of the runtime needs a `ToolEffect`.
// The order never varies, because the tools are part of the prefix that providers cache.
const SHARED_TOOLS = [...fileTools, ...jobTools, recallTool];
/** A sub-agent lacks these tools, since it reports only to its Worker. */
const WORKER_ONLY_TOOLS = [reproduceTool, delegateTool, ...requesterTools, rememberTool];

/** An outside agent has tools of its own for files, commands and sub-agents. */
const AGENT_TOOLS = [...requesterTools, recallTool, rememberTool, reproduceTool];

function chooseFinishTool({ takesPictures }: WorkerState): WorkerTool {
  return takesPictures ? finishWithPagesTool : finishTool;
}

/** A ticket has one open page, so its sub-agents have no browser. */
function listOptionalTools({ hasBrowser, colleagues }: WorkerState): WorkerTool[] {
  return [...(hasBrowser ? [browserTool] : []), ...(colleagues.length > 0 ? [handOverTool] : [])];
}

function listTools(state: WorkerState): WorkerTool[] {
  const { subAgent, planFirst, mcpTools } = state;
  const optionalTools = [...listOptionalTools(state), ...(planFirst ? [planTool] : [])];
  const ownTools = subAgent ? [subAgentFinishTool] : [chooseFinishTool(state), ...WORKER_ONLY_TOOLS, ...optionalTools];
  return [...SHARED_TOOLS, ...ownTools, ...mcpTools.map(createMcpTool)];
}

function createMcpTool(spec: ToolSpec): WorkerTool {
  const plan = (call: ToolCall): WorkerStep => {
    const input = parseMcpArguments(call, spec);
    if (!input.ok) return refuseCall(call, input.problem);
    return runOnDevice({ op: "mcp", call: call.id, tool: spec.name, input: input.value });
  };
  return { spec, sideEffects: "acts", plan };
}

function findTool({ name }: ToolCall, state: WorkerState): WorkerTool | undefined {
  return listTools(state).find(({ spec }) => spec.name === name);
}

export function listToolSpecs(state: WorkerState): ToolSpec[] {
  return listTools(state).map(({ spec }) => spec);
}

export function listAgentToolSpecs(state: WorkerState): ToolSpec[] {
  return [...AGENT_TOOLS, chooseFinishTool(state), ...listOptionalTools(state)].map(({ spec }) => spec);
}

export function mayHaveReachedDevice(call: ToolCall, state: WorkerState): boolean {
  const sideEffects = findTool(call, state)?.sideEffects;
  return sideEffects === "reads" || sideEffects === "acts";
}

/** Returns the next step for the first open call. If that call only reads, the reading calls right after it join in. */
export async function planOpenCalls(context: StepContext): Promise<WorkerStep> {
  const onlyReads = (call: ToolCall): boolean => findTool(call, context.state)?.sideEffects === "reads";
  const [first, ...rest] = context.state.openCalls as [ToolCall, ...ToolCall[]];
  const step = await planCall(first, context);
  if (step.kind !== "run" || !onlyReads(first)) return step;
  for (const call of rest) {
    const next = onlyReads(call) ? await planCall(call, context) : undefined;
    if (next?.kind !== "run") break;
    step.calls.push(...next.calls);
  }
  return step;
}

function planCall(call: ToolCall, context: StepContext): WorkerStep | Promise<WorkerStep> {
  const { state } = context;
  const cutOff = "Your reply was cut off by the output limit. Send less at a time, such as a long file in parts.";
  if (state.wasCutOff) return refuseCall(call, cutOff);
  const tool = findTool(call, state);
  if (!tool) {
    const names = listToolSpecs(state).map(({ name }) => name);
    return refuseCall(call, `There is no tool "${call.name}". The tools are ${names.join(", ")}.`);
  }
  if (state.agent.hasUnseenPrompt && ["finish", "ask"].includes(call.name))
    return refuseCall(call, "A message has just come. Read it first, and then call this again.");
  const startsWork =
    tool === delegateTool || tool === handOverTool || (tool.sideEffects === "acts" && call.name !== "fetch");
  if (state.needsPlanApproval && startsWork)
    return refuseCall(call, "Your plan has not been approved. Call plan first.");
  return tool.plan(call, context);
}
