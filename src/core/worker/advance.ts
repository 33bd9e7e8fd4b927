import type { Clock } from "../../domain/clock";
import { commitMessage } from "../../domain/commit-subject";
import { comesToRest, type Desk } from "../../domain/desk";
import { SET_UP_JOB } from "../../domain/device";
import type { Model } from "../../domain/model";
import type { Entry } from "../../domain/session";
import { isOffline, sessionId, type Ticket } from "../../domain/ticket";
import { settleAsking } from "./asking";
import type { Handover } from "./handover";
import { memoryChange, ticketNotes, unheardNudge } from "./notes";
import type { Session } from "./session";
import type { State } from "./state";
import { reminders, stuck, think } from "./think";
import { plan } from "./tools";
import { awaitSubAgents, reports } from "./tools/sub-agents";
import { consentOf, record, refused, run, type Sight, type Situation, type Step } from "./tools/tool";

export interface Worker {
  ticket: string;
  /** Absent for the ticket's own Worker. */
  subAgent?: string;
  session: Session;
  desk: Desk;
  model: Model;
  clock: Clock;
  windowTokens: () => number;
}

export type Next = Exclude<Step, { kind: "record" }> | { kind: "again" } | { kind: "rest" };

/** One step of a Worker or a sub-agent. It never waits and keeps nothing in memory, so any process can take the next. */
export async function advance(worker: Worker, sight: Sight, signal: AbortSignal): Promise<Next> {
  const { session, desk, subAgent } = worker;
  const { state } = session;
  if (state.openCalls.length > 0 && (state.handover.finishing || state.handover.errand || state.resting)) {
    const why = state.handover.errand ? "A person changed your files first." : "It came after finish or ask.";
    await session.append(...state.openCalls.map((call) => refused(call, why)));
    return { kind: "again" };
  }

  // The session is written first and the journal second, so a crash between them is mended here.
  const ticket = await desk.ticket(worker.ticket);
  const id = sessionId(ticket.id, subAgent);
  const accounted = ticket.positions[id] ?? 0;
  const proposals = state.proposals.slice(state.proposals.findLastIndex(({ position }) => position <= accounted) + 1);
  if (proposals.length > 0) await desk.propose(ticket.id, id, proposals);
  if (subAgent ? state.report !== undefined : proposals.some(({ proposal }) => comesToRest(proposal)))
    return { kind: "rest" };

  const step = await nextStep(worker, ticket, sight, signal);
  if (step.kind === "run" || step.kind === "wait") return step;
  if (step.kind === "pause") {
    // Only the ticket's own Worker makes it wait, and not while that would cut a sub-agent short.
    if (subAgent) return step;
    const busy = [...state.subAgents.keys()].some((agent) => sight.subAgent(agent).kind === "running");
    if (busy && step.entry.kind === "paused") return { kind: "wait", jobs: [] };
  }
  await session.append(step.entry);
  return { kind: "again" };
}

async function nextStep(worker: Worker, ticket: Ticket, sight: Sight, signal: AbortSignal): Promise<Step> {
  const { session, desk, subAgent } = worker;
  const { state } = session;
  const inbox = subAgent ? [] : await desk.inbox(ticket.id, state.read);
  const endedJobs = [...state.jobs].filter(([job]) => !sight.isLive(job));
  const [report] = reports(state, sight);
  const nudge = subAgent ? [] : unheardNudge(ticket, state.lastFinding);
  const hasMessage = inbox.length + nudge.length > 0;
  const situation: Situation = {
    state,
    session,
    desk,
    sight,
    hasMessage,
    hasNews: hasMessage || endedJobs.length > 0 || report !== undefined,
    now: worker.clock.now(),
  };
  const { handover } = state;
  if (!subAgent && ticket.errand && ticket.errand.id > handover.lastErrand)
    return record({ kind: "errand", errand: ticket.errand });
  if (handover.errand) return run({ op: "restack", errand: handover.errand });
  // The set-up has the network, so it runs before the model can change what it does.
  if (isOffline(ticket) && !subAgent && state.setUp && state.read === 0 && ticket.base?.kind === "commit")
    return run({ op: "setUp", job: SET_UP_JOB, command: state.setUp, approvals: await desk.approvals() });
  const notes = subAgent ? [] : ticketNotes(ticket, state);
  const outdated = handover.verifying ? inbox.length + notes.length > 0 : handover.finishing && notes.length > 0;
  if (outdated) return record({ kind: "abandoned", because: "news" });
  if (state.asking) return settleAsking(state.asking, ticket.id, sessionId(ticket.id, subAgent), situation);
  if (state.openCalls.length > 0) return plan(situation);
  if (handover.finishing) return commit(ticket, state);
  if (handover.verifying) return verify(ticket, handover.verifying, situation);
  if (state.wanted.length > 0) return record({ kind: "asked", permission: { kind: "hosts", hosts: state.wanted } });
  if (endedJobs.length > 0)
    return { kind: "run", calls: endedJobs.map(([job, offset]) => ({ op: "look", job, offset })) };
  if (report) return record({ kind: "note", ...report });
  if (state.idle && !hasMessage) return awaitSubAgents(situation);

  const messages = inbox.map((delivery): Entry => ({
    kind: "message",
    ...delivery,
    scope: delivery.trigger === ticket.trigger ? ticket.scope : undefined,
  }));
  const news = [...notes, ...nudge, ...messages];
  const memory = memoryChange(state.memory, await desk.memory(ticket.id));
  await session.append(...memory, ...(news.length > 0 ? news : reminders(state)));
  const need = await desk.overBudget(ticket.id);
  if (need) return { kind: "pause", entry: { kind: "paused", need } };
  const entry = stuck(state) ?? (await think(state, worker.model, worker.windowTokens(), signal));
  return entry.kind === "blocked" ? { kind: "pause", entry } : record(entry);
}

function commit(ticket: Ticket, { handover }: State): Step {
  const message = commitMessage(ticket, [handover.summary]);
  return run({ op: "commit", message, since: handover.lastCommit });
}

async function verify(
  { request }: Ticket,
  { committed: { commit }, waived }: NonNullable<Handover["verifying"]>,
  situation: Situation,
): Promise<Step> {
  const { handover, lastMessage } = situation.state;
  const asked = [...new Set([request, lastMessage])].join("\n");
  return run({ op: "verify", commit, request: asked, waived, ...handover.toVerify(), ...(await consentOf(situation)) });
}
