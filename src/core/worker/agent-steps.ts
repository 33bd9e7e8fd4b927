import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import { isUntrusted, type Ticket } from "../../domain/tickets/ticket";
import type { AgentPrompt, OutsideAgent, RunningAgent } from "../../ports/outside-agent";
import { buildBriefingPrompt, buildNewsPrompt, buildResumePrompt } from "./agent-prompts";
import { buildMemoryChange, buildResumeNote } from "./runtime-notes";
import type { WorkerState } from "./state";
import { recordEntry, runOnDevice, type StepContext, type Worker, type WorkerStep } from "./step";
import { listAgentToolSpecs } from "./tools";

// An outside agent takes the model's place. All of a Worker's other steps stay the same.

const NO_AGENTS_IN_TEAM = "Outside agents do not run in a team. Send the request again without one.";
const AWAIT_AGENT: WorkerStep = { kind: "wait", jobs: [] };

/** Nothing could keep an agent from changing files before a plan is approved, so our own Worker makes the plan. */
export function isAgentsTurn(ticket: Ticket, state: WorkerState): boolean {
  return ticket.agent !== undefined && !isUntrusted(ticket) && !state.subAgent && !state.needsPlanApproval;
}

/** Gives the agent the news, starting it first if need be, and records what it has done since the last step. */
export async function planAgentStep(
  context: StepContext,
  news: SessionEntry[],
  signal: AbortSignal,
): Promise<WorkerStep> {
  const { ticket, agent, session, state, host } = context;
  if (!agent) return recordEntry({ kind: "failed", reason: NO_AGENTS_IN_TEAM });
  const readNews = async (): Promise<void> =>
    session.append(...buildMemoryChange(state.memory, await host.listNotes(ticket)), ...news);
  const { running } = agent;
  if (!running) {
    if (state.isResting && news.length === 0) await session.append(buildResumeNote());
    await readNews();
    return startAgent(agent, context, signal);
  }
  if (state.agent.lastResult) running.answer(state.agent.lastResult);
  const entries = running.takeEntries();
  const last = entries.pop();
  if (last) {
    await session.append(...entries);
    return recordEntry(last);
  }
  // A message stays in the inbox until the agent can take it, so that no result is delivered over an unread one.
  if (!running.acceptsPrompt) return AWAIT_AGENT;
  const isTurnOver = !running.isInTurn;
  if (news.length > 0) await readNews();
  const prompt = buildNewsPrompt(state);
  if (prompt) return sendPrompt(agent, running, prompt);
  return isTurnOver ? recordEntry({ kind: "turnEnded", text: running.closingText }) : AWAIT_AGENT;
}

/** After `finish` or `ask`, the agent gets the call's result and ends its turn before its program is ended. */
export async function letAgentEndTurn({ agent, session }: Worker, signal: AbortSignal): Promise<void> {
  const { isResting, verification, agent: told } = session.state;
  const running = agent?.running;
  if (!running || !(isResting || verification.needsCommit)) return;
  if (told.lastResult) running.answer(told.lastResult);
  await session.append(...(await running.awaitTurnEnd(signal)));
}

async function startAgent(agent: OutsideAgent, context: StepContext, signal: AbortSignal): Promise<WorkerStep> {
  const { ticket, state, host } = context;
  const need = await host.findBudgetNeed(ticket);
  if (need) return { kind: "pause", entry: { kind: "paused", need } };
  const approvals = await host.listApprovals();
  const permission = await agent.applyApprovals(approvals, signal);
  if (permission) return recordEntry({ kind: "asked", permission });
  if (state.pendingSetUp) return runOnDevice({ op: "setUp", job: SET_UP_JOB, command: state.pendingSetUp, approvals });
  const { lastPrompt } = state.agent;
  const session = lastPrompt?.agent === agent.name ? lastPrompt.session : undefined;
  const running = await agent.start({ session, tools: listAgentToolSpecs(state), approvals }, signal);
  return sendPrompt(agent, running, running.isLoaded ? buildResumePrompt(state) : buildBriefingPrompt(state));
}

/** The entry follows the prompt, so a crash in between repeats the prompt and does not lose it. */
async function sendPrompt({ name }: OutsideAgent, running: RunningAgent, prompt: AgentPrompt): Promise<WorkerStep> {
  const joinsTurn = running.isInTurn || undefined;
  await running.prompt(prompt);
  return recordEntry({ kind: "prompted", agent: name, session: running.session, joinsTurn });
}
