import { isReviewer } from "../../domain/review/review";
import type { PreparedWorktree } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import subAgentPrompt from "./prompts/sub-agent.md?raw";
import workerPrompt from "./prompts/worker.md?raw";
import { buildReviewerOpeningEntries } from "./review-steps";
import { describeRole, type WorkerRole } from "./role";
import { endedJob, type WorkerState } from "./state";
import { mayHaveReachedDevice } from "./tools";
import { createRefusedResult } from "./tools/tool";

/** Returns the entries to append at the start of each run of a ticket's Worker. */
export function buildOpeningEntries(state: WorkerState, prepared: PreparedWorktree, role: WorkerRole): SessionEntry[] {
  const { worktree, fresh, warnings, briefing, setUp, takesPictures } = prepared;
  const text = [workerPrompt.trim(), ...warnings, briefing, ...describeRole(role)].join("\n\n");
  const colleagues = role.colleagues.map(({ name }) => name);
  const entries = startOrResume(
    state,
    { kind: "system", text, setUp, planFirst: role.planFirst, colleagues },
    prepared,
  );
  if (!state.isPrepared || fresh || warnings.length > 0 || Boolean(takesPictures) !== state.takesPictures)
    entries.push({ kind: "prepared", worktree, warnings, fresh, takesPictures });
  return entries;
}

export function buildSubAgentOpeningEntries(
  state: WorkerState,
  { briefing, tools }: PreparedWorktree,
  parent: WorkerState,
  task: string,
): SessionEntry[] {
  if (isReviewer(state.subAgent)) return buildReviewerOpeningEntries(state, parent);
  const text = `${subAgentPrompt}\n${briefing}`;
  const entries = startOrResume(state, { kind: "system", text, setUp: parent.pendingSetUp }, { tools });
  const hasTask = state.context.items.length >= 2;
  if (!hasTask) entries.push({ kind: "message", evaluation: 0, trigger: "", from: "", text: task, returnable: false });
  return entries;
}

function startOrResume(
  state: WorkerState,
  systemPrompt: SessionEntry,
  { tools, hasBrowser }: Pick<PreparedWorktree, "tools" | "hasBrowser">,
): SessionEntry[] {
  const entries = state.length === 0 ? [systemPrompt] : [...closeAgentSteps(state), ...closeInterruptedCalls(state)];
  if (JSON.stringify(tools) !== JSON.stringify(state.mcpTools) || (hasBrowser ?? false) !== state.hasBrowser)
    entries.push({ kind: "tools", tools, hasBrowser });
  return entries;
}

function closeAgentSteps({ agent }: WorkerState): SessionEntry[] {
  const text = "The agent was interrupted during this step.";
  return [...agent.openSteps].map((call) => ({ kind: "result", call, outcome: "unknown", text }));
}

/** A call that may have reached the device is never run again. Other calls only touch the logs, so they stay open. */
function closeInterruptedCalls(state: WorkerState): SessionEntry[] {
  const [first, ...rest] = state.openCalls;
  if (!first || state.pendingApproval || !mayHaveReachedDevice(first, state)) return [];
  const text = "You were interrupted during this call, and any command was ended: outcome unknown, check first.";
  const job = state.startedJob === undefined ? undefined : endedJob(state.startedJob);
  return [
    { kind: "result", call: first.id, outcome: "unknown", text, job },
    ...rest.map((call) => createRefusedResult(call, "You were interrupted before this call.")),
  ];
}
