import type { ToolCall, ToolSpec } from "../../../domain/model";
import { deskTools } from "./desk";
import { fileTools } from "./files";
import { jobTools } from "./jobs";
import { refuse, type Situation, type Step } from "./tool";

/** The order is fixed, because the tools are part of the cached prefix. */
const tools = new Map([...fileTools, ...jobTools, ...deskTools].map((tool) => [tool.spec.name, tool]));

export const toolSpecs: ToolSpec[] = [...tools.values()].map(({ spec }) => spec);

export function touchesDevice(name: string): boolean {
  const reach = tools.get(name)?.reach;
  return reach === "reads" || reach === "changes";
}

/** The next step for the first open call, together with any calls after it that can run at the same time. */
export async function plan(situation: Situation): Promise<Step> {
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
  if (situation.state.cutOff)
    return refuse(
      call,
      "Your reply was cut off by the output limit. Send less at a time, such as a long file in parts.",
    );
  const tool = tools.get(call.name);
  return tool
    ? tool.plan(call, situation)
    : refuse(call, `There is no tool "${call.name}". The tools are ${[...tools.keys()].join(", ")}.`);
}

function onlyReads({ name }: ToolCall): boolean {
  return tools.get(name)?.reach === "reads";
}
