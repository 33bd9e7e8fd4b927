import { needId } from "../../domain/tickets/need";
import type { Ticket } from "../../domain/tickets/ticket";
import type { Transaction } from "../../store/journal";
import { minutesToTicks, type WatchdogDeps } from "./deps";
import { clearFindings, escalateProblem, type WorkerProblem } from "./escalate";
import { describeToolCall, RecentSteps } from "./recent-steps";

const SILENT_MINUTES = 20;
/** After so many steps with nothing new against it, a Worker starts with a clean slate. */
const RECOVERY_STEPS = 60;

/** What is known of one ticket while it runs. Nothing is lost with it but patience. */
export interface WatchedTicket {
  /** By sub-agent, and under "" the Worker's own. */
  stepsByAgent: Map<string, RecentSteps>;
  activityFingerprint: string;
  quietTicks: number;
  /** The ticket's latest finding, and how many steps it had taken by then. */
  latestFinding: { id: number; steps: number };
}

export function totalStepCount({ stepsByAgent: trails }: WatchedTicket): number {
  return [...trails.values()].reduce((sum, { stepCount: taken }) => sum + taken, 0);
}

/** The rules on Workers. */
export class WorkerMonitor {
  readonly watched = new Map<string, WatchedTicket>();

  constructor(private readonly parts: WatchdogDeps) {}

  async tick(): Promise<void> {
    const { journal } = this.parts;
    const running = journal.view.tickets.runningNotStopping();
    for (const id of this.watched.keys()) if (!running.some((ticket) => ticket.id === id)) this.watched.delete(id);
    await journal.commit(clearEndedFindings);
    // One session that cannot be read must not leave the others unwatched.
    const outcomes = await Promise.allSettled(running.map((ticket) => this.examine(ticket)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  private async examine(ticket: Ticket): Promise<void> {
    const { journal } = this.parts;
    const watched = await this.observe(ticket);
    const open = journal.view.findings.openOfTicket(ticket.id);
    const id = open.at(-1)?.id ?? 0;
    if (id !== watched.latestFinding.id) watched.latestFinding = { id, steps: totalStepCount(watched) };
    const trouble = detectSilence(watched) ?? detectLoop(watched);
    if (trouble) {
      await journal.commit((transaction) => escalateProblem(transaction, ticket, trouble));
      watched.quietTicks = 0;
      for (const trail of watched.stepsByAgent.values()) trail.steps = [];
    } else if (open.length > 0 && totalStepCount(watched) - watched.latestFinding.steps >= RECOVERY_STEPS) {
      await journal.commit((transaction) => transaction.emit(...clearFindings(open)));
    }
  }

  private async observe({ id, subAgents }: Ticket): Promise<WatchedTicket> {
    const { sessionLog, device, modelFailures: failures, areWorkersDelayed: isHeldUp } = this.parts;
    const fresh: WatchedTicket = {
      stepsByAgent: new Map(),
      activityFingerprint: "",
      quietTicks: 0,
      latestFinding: { id: 0, steps: 0 },
    };
    const watched = this.watched.get(id) ?? fresh;
    this.watched.set(id, watched);
    const { stepsByAgent: trails } = watched;
    for (const { id: agent, ended } of [{ id: "", ended: false }, ...subAgents]) {
      if (!ended && !trails.has(agent)) trails.set(agent, new RecentSteps(await sessionLog(id, agent || undefined)));
      const trail = trails.get(agent);
      await trail?.readNewEntries();
      if (ended && trail) trail.steps = [];
    }
    // While the provider fails, a Worker that waits for it is not at fault.
    const life = [
      await device.getOutputMarker(id),
      failures().count,
      ...[...trails.values()].map(({ activityCount: pulse }) => pulse),
    ].join();
    watched.quietTicks = life === watched.activityFingerprint && !isHeldUp() ? watched.quietTicks + 1 : 0;
    watched.activityFingerprint = life;
    return watched;
  }
}

function detectSilence({ quietTicks, stepsByAgent: trails }: WatchedTicket): WorkerProblem | undefined {
  if (quietTicks < minutesToTicks(SILENT_MINUTES)) return undefined;
  const evidence = [
    `For ${SILENT_MINUTES} minutes it has finished no step, and none of its commands has printed.`,
    `Its last call: ${describeToolCall(trails.get("")?.lastCall)}`,
  ];
  return { kind: "silent", evidence };
}

function detectLoop({ stepsByAgent: trails }: WatchedTicket): WorkerProblem | undefined {
  for (const [agent, trail] of trails) {
    const evidence = trail.findLoopEvidence();
    if (evidence) return { kind: "loop", evidence: agent ? [`It is the sub-agent ${agent}.`, ...evidence] : evidence };
  }
  return undefined;
}

/** Findings end with the work, or when a person has let a held ticket go on. */
function clearEndedFindings(transaction: Transaction): void {
  const { view } = transaction;
  for (const id of view.findings.ticketsWithOpenFindings()) {
    const [{ status, nudge }, open] = [view.tickets.get(id), view.findings.openOfTicket(id)];
    const released = open.at(-1)?.step === "held" && !view.needs.find(needId.watchdog(id));
    if (released || !nudge || !["queued", "running", "waiting"].includes(status))
      transaction.emit(...clearFindings(open));
  }
}
