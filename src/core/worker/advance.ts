import { buildCommitMessage } from "../../domain/merging/commit-message";
import { isReviewer } from "../../domain/review/review";
import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { SessionEntry } from "../../domain/sessions/entry";
import { endsRun } from "../../domain/sessions/proposal";
import { isUntrusted, sessionId, type Ticket } from "../../domain/tickets/ticket";
import { isAgentsTurn, letAgentEndTurn, planAgentStep } from "./agent-steps";
import { resolvePendingApproval } from "./approvals";
import { buildReminders, callModel, failIfStuck } from "./call-model";
import { planReview, planReviewerStep } from "./review-steps";
import { buildMemoryChange, buildMessageEntries, buildNudgeNote, buildTicketNotes } from "./runtime-notes";
import { type JobStatus, recordEntry, runOnDevice, type StepContext, type Worker, type WorkerStep } from "./step";
import { planOpenCalls } from "./tools";
import { PAGES_REMINDER } from "./tools/pages";
import { awaitSubAgents, listSubAgentReports } from "./tools/sub-agents";
import { createRefusedResult, getCheckConsent } from "./tools/tool";

/** `again` asks the runner to advance once more, and `rest` ends the run. */
type NextAction = Exclude<WorkerStep, { kind: "record" }> | { kind: "again" } | { kind: "rest" };

/**
 * Takes one step of a Worker, a sub-agent or a Reviewer, and returns what its runner must do next.
 * A step never waits for a job or a person and keeps nothing in memory, so any process can take the next step.
 */
export async function advanceWorker(worker: Worker, jobStatus: JobStatus, signal: AbortSignal): Promise<NextAction> {
  const { session, host, subAgent } = worker;
  const { state } = session;
  const { pendingRebase, needsCommit } = state.verification;
  if (state.openCalls.length > 0 && (needsCommit || pendingRebase || state.isResting)) {
    const reason = pendingRebase ? "A person changed your files first." : "It came after finish or ask.";
    await session.append(...state.openCalls.map((call) => createRefusedResult(call, reason)));
    return { kind: "again" };
  }

  if (worker.agent) await letAgentEndTurn(worker, signal);

  // The session is written before the journal. Proposing all that the journal lacks also repairs a crash in between.
  const ticket = await host.getTicket(worker.ticket);
  const id = sessionId(ticket.id, subAgent);
  const proposals = state.listProposalsAfter(ticket.positions[id] ?? 0);
  if (proposals.length > 0) await host.propose(ticket.id, id, proposals);
  const hasEnded = subAgent ? state.finalReport !== undefined : proposals.some(({ proposal }) => endsRun(proposal));
  if (hasEnded) return { kind: "rest" };

  if (isReviewer(subAgent)) {
    const step = await planReviewerStep(worker, signal);
    if (step.kind === "run") return step;
    await session.append(...step.entries);
    return { kind: "again" };
  }
  const step = await chooseStep(worker, ticket, jobStatus, signal);
  if (step.kind === "run" || step.kind === "wait") return step;
  if (step.kind === "pause") {
    // Only the ticket's own Worker makes the ticket wait, and it first lets running sub-agents finish.
    if (subAgent) return step;
    const isBusy = [...state.subAgents.keys()].some((agent) => jobStatus.getSubAgentStatus(agent).kind === "running");
    if (isBusy && step.entry.kind === "paused") return { kind: "wait", jobs: [] };
  }
  await session.append(step.entry);
  return { kind: "again" };
}

/** The cases below are in order of priority. The model is called only when nothing else is due. */
async function chooseStep(
  worker: Worker,
  ticket: Ticket,
  jobStatus: JobStatus,
  signal: AbortSignal,
): Promise<WorkerStep> {
  const { session, host, subAgent } = worker;
  const { state } = session;
  const { verification, pendingSetUp, hostsToRequest } = state;
  const inbox = subAgent ? [] : await host.readInbox(ticket.id, state.lastEvaluationRead);
  const nudge = subAgent ? [] : buildNudgeNote(ticket, state.lastFinding);
  const notes = subAgent ? [] : buildTicketNotes(ticket, state);
  const endedJobs = [...state.jobs].filter(([job]) => !jobStatus.isJobRunning(job));
  const [report] = listSubAgentReports({ state, jobStatus });
  const hasMessage = inbox.length + nudge.length > 0;
  const hasNews = hasMessage || endedJobs.length > 0 || report !== undefined;
  const context: StepContext = { ...worker, state, jobStatus, hasMessage, hasNews };

  // 1. Prepare the files.
  if (!subAgent && ticket.errand && ticket.errand.id > verification.lastRebaseId)
    return recordEntry({ kind: "errand", errand: ticket.errand });
  if (verification.pendingRebase) return runOnDevice({ op: "restack", errand: verification.pendingRebase });
  // An untrusted ticket's set-up has the network, so it runs before the model can change what the set-up does.
  const isBeforeRequest = !subAgent && state.lastEvaluationRead === 0;
  if (isUntrusted(ticket) && isBeforeRequest && pendingSetUp && ticket.base?.kind === "commit")
    return runOnDevice({ op: "setUp", job: SET_UP_JOB, command: pendingSetUp, approvals: await host.listApprovals() });

  // 2. Carry out the model's last reply: run its calls and, if it has finished, commit, verify and review its work.
  const { needsCommit, current, reviewSubject } = verification;
  if (state.takesPictures && verification.lacksPages)
    return recordEntry({ kind: "note", text: PAGES_REMINDER, asksForPages: true });
  if (reviewSubject) return planReview(reviewSubject, ticket, inbox.length + notes.length > 0, context);
  const isOutdated = current ? inbox.length + notes.length > 0 : needsCommit && notes.length > 0;
  if (isOutdated) return recordEntry({ kind: "abandoned", because: "news" });
  if (state.pendingApproval) return resolvePendingApproval(state.pendingApproval, context);
  if (state.openCalls.length > 0) return planOpenCalls(context);
  if (needsCommit) {
    const message = buildCommitMessage(ticket, [verification.resultText.summary]);
    return runOnDevice({ op: "commit", message, since: verification.lastResultCommit });
  }
  if (current) {
    const request = [...new Set([ticket.request, state.lastMessage])].join("\n");
    const subject = { commit: current.committed.commit, request, waived: current.waivedFaults };
    return runOnDevice({ op: "verify", ...subject, ...verification.getChecks(), ...(await getCheckConsent(context)) });
  }

  // 3. Deal with what has happened since: blocked hosts, and jobs and sub-agents that have ended.
  if (hostsToRequest.length > 0)
    return recordEntry({ kind: "asked", permission: { kind: "hosts", hosts: hostsToRequest } });
  if (endedJobs.length > 0)
    return { kind: "run", calls: endedJobs.map(([job, offset]) => ({ op: "look", job, offset })) };
  if (report) return recordEntry({ kind: "note", ...report });
  if (state.isAwaitingSubAgents && !hasMessage) return awaitSubAgents(context);

  // 4. Give the model, or the outside agent, the news, and ask for its next reply.
  const news = [...notes, ...nudge, ...buildMessageEntries(ticket, inbox)];
  return (isAgentsTurn(ticket, state) ? planAgentStep : promptModel)(context, news, signal);
}

async function promptModel(context: StepContext, news: SessionEntry[], signal: AbortSignal): Promise<WorkerStep> {
  const { ticket, session, state, host } = context;
  const memoryChange = buildMemoryChange(state.memory, await host.listNotes(ticket));
  await session.append(...memoryChange, ...(news.length > 0 ? news : buildReminders(state)));
  const need = await host.findBudgetNeed(ticket);
  if (need) return { kind: "pause", entry: { kind: "paused", need } };
  const entry = failIfStuck(state) ?? (await callModel(context, signal));
  return entry.kind === "blocked" ? { kind: "pause", entry } : recordEntry(entry);
}
