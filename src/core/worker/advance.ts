import type { Clock } from "../../domain/clock";
import { comesToRest, type Desk } from "../../domain/desk";
import type { Model } from "../../domain/model";
import type { Entry } from "../../domain/session";
import { sessionId, type Ticket } from "../../domain/ticket";
import { settleAsking } from "./asking";
import type { Session } from "./session";
import type { State } from "./state";
import { nudges, stuck, think } from "./think";
import { plan } from "./tools";
import { awaitSubAgents, reports } from "./tools/sub-agents";
import { record, refused, type Sight, type Situation, type Step } from "./tools/tool";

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
  if (state.openCalls.length > 0 && (state.finishing || state.resting)) {
    await session.append(...state.openCalls.map((call) => refused(call, "It came after finish or ask.")));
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
  const situation: Situation = {
    state,
    session,
    desk,
    sight,
    hasMessage: inbox.length > 0,
    hasNews: inbox.length > 0 || endedJobs.length > 0 || report !== undefined,
    now: worker.clock.now(),
  };
  if (state.asking) return settleAsking(state.asking, ticket.id, sessionId(ticket.id, subAgent), situation);
  if (state.openCalls.length > 0) return plan(situation);
  if (state.finishing)
    return { kind: "run", calls: [{ op: "commit", message: commitMessage(ticket, state), since: state.lastCommit }] };
  if (state.wanted.length > 0) return record({ kind: "asked", permission: { kind: "hosts", hosts: state.wanted } });
  if (endedJobs.length > 0)
    return { kind: "run", calls: endedJobs.map(([job, offset]) => ({ op: "look", job, offset })) };
  if (report) return record({ kind: "note", ...report });
  if (state.idle && inbox.length === 0) return awaitSubAgents(situation);

  const messages = inbox.map((delivery): Entry => ({
    kind: "message",
    ...delivery,
    scope: delivery.trigger === ticket.trigger ? ticket.scope : undefined,
  }));
  await session.append(...(messages.length > 0 ? messages : nudges(state)));
  const need = await desk.overBudget(ticket.id);
  if (need) return { kind: "pause", entry: { kind: "paused", need } };
  const entry = stuck(state) ?? (await think(state, worker.model, worker.windowTokens(), signal));
  return entry.kind === "blocked" ? { kind: "pause", entry } : record(entry);
}

function commitMessage({ title }: Ticket, { finishing }: State): string {
  return [title, finishing?.summary].filter(Boolean).join("\n\n");
}
