import type { Specialist } from "../../domain/knowledge/specialist";
import type { PreparedWorktree } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import prompt from "./prompt.md?raw";
import type { WorkerState } from "./state";
import subAgentPrompt from "./sub-agent.md?raw";
import { mayHaveActed } from "./tools";
import { createRefusedResult } from "./tools/tool";

const PLAN_FIRST =
  "The requester wants to approve your plan first. Read what you need, then call `plan`. Until it is approved, you can neither change files nor run commands.";

export interface WorkerRole {
  planFirst: boolean;
  specialist?: Specialist;
  colleagues: Specialist[];
}

/** The entries that start a Worker's run: an introduction the first time, and afterwards what an interruption left open. */
export function buildOpeningEntries(
  state: WorkerState,
  preparation: PreparedWorktree,
  role: WorkerRole,
): SessionEntry[] {
  const { worktree, fresh, warnings, briefing, setUp, tools } = preparation;
  const text = [prompt.trim(), ...warnings, briefing, ...describeRole(role)].join("\n\n");
  const colleagues = role.colleagues.map(({ name }) => name);
  const system: SessionEntry = { kind: "system", text, setUp, planFirst: role.planFirst, colleagues };
  const prepared: SessionEntry = { kind: "prepared", worktree, warnings, fresh };
  return [
    ...(state.length === 0 ? [system] : closeInterruptedCalls(state)),
    ...recordToolChange(state, tools),
    ...(!state.prepared || fresh || warnings.length > 0 ? [prepared] : []),
  ];
}

export function buildSubAgentOpeningEntries(
  state: WorkerState,
  { briefing, tools }: PreparedWorktree,
  parent: WorkerState,
  task: string,
): SessionEntry[] {
  const system: SessionEntry = { kind: "system", text: `${subAgentPrompt}\n${briefing}`, setUp: parent.setUp };
  const message: SessionEntry = {
    kind: "message",
    evaluation: 0,
    trigger: "",
    from: "",
    text: task,
    returnable: false,
  };
  return [
    ...(state.length === 0 ? [system] : closeInterruptedCalls(state)),
    ...recordToolChange(state, tools),
    ...(state.context.items.length < 2 ? [message] : []),
  ];
}

function describeRole({ planFirst, specialist, colleagues }: WorkerRole): string[] {
  const others = colleagues.map(({ name, when }) => `- ${name}: ${when}`);
  return [
    specialist && `You are the project's ${specialist.name} specialist. Its rules for you:\n\n${specialist.rules}`,
    others.length > 0 &&
      ["If the request needs work that is another specialist's, `hand_over` that part:", ...others].join("\n"),
    planFirst && PLAN_FIRST,
  ].filter((part) => typeof part === "string");
}

function recordToolChange(state: WorkerState, tools: PreparedWorktree["tools"]): SessionEntry[] {
  return JSON.stringify(tools) === JSON.stringify(state.mcpTools) ? [] : [{ kind: "tools", tools }];
}

/** A call that may have reached the device is never run again. The others only touch the logs, and can go on. */
function closeInterruptedCalls(state: WorkerState): SessionEntry[] {
  const { openCalls, startedJob, asking } = state;
  const [first, ...rest] = openCalls;
  if (!first || asking || !mayHaveActed(first, state)) return [];
  return [
    {
      kind: "result",
      call: first.id,
      outcome: "unknown",
      text: "You were interrupted during this call, and any command was ended: outcome unknown, check first.",
      job: startedJob === undefined ? undefined : { id: startedJob, offset: 0, ended: true },
    },
    ...rest.map((call) => createRefusedResult(call, "You were interrupted before this call.")),
  ];
}
