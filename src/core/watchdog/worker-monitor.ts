import { needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import type { Transaction } from "../../store/journal";
import { minutesToTicks, type WatchdogDeps } from "./deps";
import { clearFindings, escalateProblem, type WorkerProblem } from "./escalate";
import { quoteToolCall, RecentSteps } from "./recent-steps";

const SILENT_MINUTES = 20;
/** After this many steps with no new finding, a Worker's findings are cleared. */
const RECOVERY_STEPS = 60;

/** What the Watchdog knows of one running ticket. This is kept in memory, so a restart only delays a finding. */
export class WatchedTicket {
  /** The key is a sub-agent's id, or "" for the Worker itself. */
  readonly stepsByAgent = new Map<string, RecentSteps>();
  /** The fingerprint changes whenever the ticket shows any activity. */
  activityFingerprint = "";
  quietTicks = 0;
  /** The ticket's latest finding, and how many steps the ticket had taken by then. */
  latestFinding = { id: 0, steps: 0 };

  get stepCount(): number {
    return [...this.stepsByAgent.values()].reduce((sum, { stepCount }) => sum + stepCount, 0);
  }
}

/** Watches running Workers for silence and for loops, by rules that need no model. */
export class WorkerMonitor {
  readonly watched = new Map<string, WatchedTicket>();

  constructor(private readonly deps: WatchdogDeps) {}

  async tick(): Promise<void> {
    const { journal } = this.deps;
    const running = journal.view.tickets.runningNotStopping();
    for (const id of this.watched.keys()) if (!running.some((ticket) => ticket.id === id)) this.watched.delete(id);
    await journal.commit(clearEndedFindings);
    // One session that cannot be read must not leave the others unwatched.
    const outcomes = await Promise.allSettled(running.map((ticket) => this.checkTicket(ticket)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  private async checkTicket(ticket: Ticket): Promise<void> {
    const { journal } = this.deps;
    const watched = await this.readActivity(ticket);
    const open = journal.view.findings.openOfTicket(ticket.id);
    const id = open.at(-1)?.id ?? 0;
    if (id !== watched.latestFinding.id) watched.latestFinding = { id, steps: watched.stepCount };
    const problem = detectSilence(watched) ?? detectLoop(watched);
    if (problem) {
      await journal.commit((transaction) => escalateProblem(transaction, ticket, problem));
      watched.quietTicks = 0;
      for (const recent of watched.stepsByAgent.values()) recent.steps = [];
    } else if (open.length > 0 && watched.stepCount - watched.latestFinding.steps >= RECOVERY_STEPS) {
      await journal.commit(({ emit }) => emit(...clearFindings(open)));
    }
  }

  private async readActivity({ id, subAgents }: Ticket): Promise<WatchedTicket> {
    const { sessionLog, device, isWaitingForProvider, areWorkersDelayed } = this.deps;
    const watched = this.watched.get(id) ?? new WatchedTicket();
    this.watched.set(id, watched);
    const { stepsByAgent } = watched;
    for (const { id: subAgent, ended } of [{ id: "", ended: false }, ...subAgents]) {
      if (!ended && !stepsByAgent.has(subAgent))
        stepsByAgent.set(subAgent, new RecentSteps(await sessionLog(id, subAgent || undefined)));
      const recent = stepsByAgent.get(subAgent);
      await recent?.readNewEntries();
      if (ended && recent) recent.steps = [];
    }
    const outputMarker = await device.getOutputMarker(id);
    const activityCounts = [...stepsByAgent.values()].map(({ activityCount }) => activityCount);
    const fingerprint = [outputMarker, ...activityCounts].join();
    // A Worker that waits for a provider or for a loop is not at fault.
    const isQuiet = fingerprint === watched.activityFingerprint && !isWaitingForProvider(id) && !areWorkersDelayed();
    watched.quietTicks = isQuiet ? watched.quietTicks + 1 : 0;
    watched.activityFingerprint = fingerprint;
    return watched;
  }
}

function detectSilence({ quietTicks, stepsByAgent }: WatchedTicket): WorkerProblem | undefined {
  if (quietTicks < minutesToTicks(SILENT_MINUTES)) return undefined;
  const evidence = [
    `For ${SILENT_MINUTES} minutes it has finished no step, and none of its commands has printed.`,
    `Its last call: ${quoteToolCall(stepsByAgent.get("")?.lastCall)}`,
  ];
  return { kind: "silent", evidence };
}

function detectLoop({ stepsByAgent }: WatchedTicket): WorkerProblem | undefined {
  for (const [subAgent, recent] of stepsByAgent) {
    const evidence = recent.findLoopEvidence();
    if (evidence && subAgent) evidence.unshift(`It is the sub-agent ${subAgent}.`);
    if (evidence) return { kind: "loop", evidence };
  }
  return undefined;
}

/** Clears a ticket's findings when its work has ended, or when a person has let it go on after a hold. */
function clearEndedFindings({ view, emit }: Transaction): void {
  for (const id of view.findings.ticketsWithOpenFindings()) {
    const [{ status, nudge }, open] = [view.tickets.get(id), view.findings.openOfTicket(id)];
    const wasReleased = open.at(-1)?.step === "held" && !view.needs.find(needId.watchdog(id));
    if (wasReleased || !nudge || !["queued", "running", "waiting"].includes(status)) emit(...clearFindings(open));
  }
}
