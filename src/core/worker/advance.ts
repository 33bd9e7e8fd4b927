import { buildCommitMessage } from "../../domain/merging/commit-message";
import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import { endsRun } from "../../domain/sessions/proposal";
import { isUntrusted, sessionId, type Ticket } from "../../domain/tickets/ticket";
import type { Clock } from "../../ports/clock";
import type { Model } from "../../ports/model";
import type { WorkerHost } from "../../ports/worker-host";
import { resolvePendingApproval } from "./approvals";
import { buildReminders, callModel, failIfStuck } from "./call-model";
import type { ResultVerification } from "./result-verification";
import { buildMemoryChange, buildNudgeNote, buildTicketNotes } from "./runtime-notes";
import type { Session } from "./session";
import type { WorkerState } from "./state";
import { type JobStatus, recordEntry, runOnDevice, type WorkerStep } from "./step";
import { planOpenCalls } from "./tools";
import { awaitSubAgents, listSubAgentReports } from "./tools/sub-agents";
import { createRefusedResult, getCheckConsent, type ToolContext } from "./tools/tool";

export interface Worker {
  ticket: string;
  /** Absent for the ticket's own Worker. */
  subAgent?: string;
  session: Session;
  host: WorkerHost;
  model: Model;
  clock: Clock;
  windowTokens: () => number;
}

export type NextAction = Exclude<WorkerStep, { kind: "record" }> | { kind: "again" } | { kind: "rest" };

/** One step of a Worker or a sub-agent. It never waits and keeps nothing in memory, so any process can take the next. */
export async function advanceWorker(worker: Worker, sight: JobStatus, signal: AbortSignal): Promise<NextAction> {
  const { session, host: desk, subAgent } = worker;
  const { state } = session;
  if (state.openCalls.length > 0 && (state.handover.finishing || state.handover.errand || state.resting)) {
    const why = state.handover.errand ? "A person changed your files first." : "It came after finish or ask.";
    await session.append(...state.openCalls.map((call) => createRefusedResult(call, why)));
    return { kind: "again" };
  }

  // The session is written first and the journal second, so a crash between them is mended here.
  const ticket = await desk.getTicket(worker.ticket);
  const id = sessionId(ticket.id, subAgent);
  const accounted = ticket.positions[id] ?? 0;
  const proposals = state.proposals.slice(state.proposals.findLastIndex(({ position }) => position <= accounted) + 1);
  if (proposals.length > 0) await desk.propose(ticket.id, id, proposals);
  if (subAgent ? state.finalReport !== undefined : proposals.some(({ proposal }) => endsRun(proposal)))
    return { kind: "rest" };

  const step = await nextStep(worker, ticket, sight, signal);
  if (step.kind === "run" || step.kind === "wait") return step;
  if (step.kind === "pause") {
    // Only the ticket's own Worker makes it wait, and not while that would cut a sub-agent short.
    if (subAgent) return step;
    const busy = [...state.subAgents.keys()].some((agent) => sight.getSubAgentStatus(agent).kind === "running");
    if (busy && step.entry.kind === "paused") return { kind: "wait", jobs: [] };
  }
  await session.append(step.entry);
  return { kind: "again" };
}

async function nextStep(worker: Worker, ticket: Ticket, sight: JobStatus, signal: AbortSignal): Promise<WorkerStep> {
  const { session, host: desk, subAgent } = worker;
  const { state } = session;
  const inbox = subAgent ? [] : await desk.readInbox(ticket.id, state.read);
  const endedJobs = [...state.jobs].filter(([job]) => !sight.isJobRunning(job));
  const [report] = listSubAgentReports(state, sight);
  const nudge = subAgent ? [] : buildNudgeNote(ticket, state.lastFinding);
  const hasMessage = inbox.length + nudge.length > 0;
  const situation: ToolContext = {
    state,
    session,
    host: desk,
    jobStatus: sight,
    hasMessage,
    hasNews: hasMessage || endedJobs.length > 0 || report !== undefined,
    now: worker.clock.now(),
  };
  const { handover } = state;
  if (!subAgent && ticket.errand && ticket.errand.id > handover.lastErrand)
    return recordEntry({ kind: "errand", errand: ticket.errand });
  if (handover.errand) return runOnDevice({ op: "restack", errand: handover.errand });
  // The set-up has the network, so it runs before the model can change what it does.
  if (isUntrusted(ticket) && !subAgent && state.setUp && state.read === 0 && ticket.base?.kind === "commit")
    return runOnDevice({ op: "setUp", job: SET_UP_JOB, command: state.setUp, approvals: await desk.listApprovals() });
  const notes = subAgent ? [] : buildTicketNotes(ticket, state);
  const outdated = handover.verifying ? inbox.length + notes.length > 0 : handover.finishing && notes.length > 0;
  if (outdated) return recordEntry({ kind: "abandoned", because: "news" });
  if (state.asking) return resolvePendingApproval(state.asking, ticket.id, sessionId(ticket.id, subAgent), situation);
  if (state.openCalls.length > 0) return planOpenCalls(situation);
  if (handover.finishing) return commit(ticket, state);
  if (handover.verifying) return verify(ticket, handover.verifying, situation);
  if (state.wanted.length > 0)
    return recordEntry({ kind: "asked", permission: { kind: "hosts", hosts: state.wanted } });
  if (endedJobs.length > 0)
    return { kind: "run", calls: endedJobs.map(([job, offset]) => ({ op: "look", job, offset })) };
  if (report) return recordEntry({ kind: "note", ...report });
  if (state.idle && !hasMessage) return awaitSubAgents(situation);

  const messages = inbox.map((delivery): SessionEntry => ({
    kind: "message",
    ...delivery,
    scope: delivery.trigger === ticket.trigger ? ticket.scope : undefined,
  }));
  const news = [...notes, ...nudge, ...messages];
  const memory = buildMemoryChange(state.memory, await desk.listNotes(ticket.id));
  await session.append(...memory, ...(news.length > 0 ? news : buildReminders(state)));
  const need = await desk.findBudgetNeed(ticket.id);
  if (need) return { kind: "pause", entry: { kind: "paused", need } };
  const entry = failIfStuck(state) ?? (await callModel(state, worker.model, worker.windowTokens(), signal));
  return entry.kind === "blocked" ? { kind: "pause", entry } : recordEntry(entry);
}

function commit(ticket: Ticket, { handover }: WorkerState): WorkerStep {
  const message = buildCommitMessage(ticket, [handover.summary]);
  return runOnDevice({ op: "commit", message, since: handover.lastCommit });
}

async function verify(
  { request }: Ticket,
  { committed: { commit }, waived }: NonNullable<ResultVerification["verifying"]>,
  situation: ToolContext,
): Promise<WorkerStep> {
  const { handover, lastMessage } = situation.state;
  const asked = [...new Set([request, lastMessage])].join("\n");
  return runOnDevice({
    op: "verify",
    commit,
    request: asked,
    waived,
    ...handover.toVerify(),
    ...(await getCheckConsent(situation)),
  });
}
