import { needId } from "../../domain/need";
import type { Ticket } from "../../domain/ticket";
import type { Transaction } from "../../store/journal";
import { clearing, escalate, type Trouble } from "./escalate";
import { ticks, type WatchdogParts } from "./parts";
import { describe, Trail } from "./trail";

const SILENT_MINUTES = 20;
/** After so many steps with nothing new against it, a Worker starts with a clean slate. */
const RECOVERY_STEPS = 60;

/** What is known of one ticket while it runs. Nothing is lost with it but patience. */
export interface Watched {
  /** By sub-agent, and under "" the Worker's own. */
  trails: Map<string, Trail>;
  life: string;
  quietTicks: number;
  /** The ticket's latest finding, and how many steps it had taken by then. */
  finding: { id: number; steps: number };
}

export function stepsOf({ trails }: Watched): number {
  return [...trails.values()].reduce((sum, { taken }) => sum + taken, 0);
}

/** The rules on Workers. */
export class WorkerWatch {
  readonly watched = new Map<string, Watched>();

  constructor(private readonly parts: WatchdogParts) {}

  async tick(): Promise<void> {
    const { journal } = this.parts;
    const running = journal.view.tickets.runningNotStopping();
    for (const id of this.watched.keys()) if (!running.some((ticket) => ticket.id === id)) this.watched.delete(id);
    await journal.commit(clearEnded);
    // One session that cannot be read must not leave the others unwatched.
    const outcomes = await Promise.allSettled(running.map((ticket) => this.examine(ticket)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  private async examine(ticket: Ticket): Promise<void> {
    const { journal } = this.parts;
    const watched = await this.observe(ticket);
    const open = journal.view.findings.openOfTicket(ticket.id);
    const id = open.at(-1)?.id ?? 0;
    if (id !== watched.finding.id) watched.finding = { id, steps: stepsOf(watched) };
    const trouble = silence(watched) ?? loop(watched);
    if (trouble) {
      await journal.commit((transaction) => escalate(transaction, ticket, trouble));
      watched.quietTicks = 0;
      for (const trail of watched.trails.values()) trail.steps = [];
    } else if (open.length > 0 && stepsOf(watched) - watched.finding.steps >= RECOVERY_STEPS) {
      await journal.commit((transaction) => transaction.emit(...clearing(open)));
    }
  }

  private async observe({ id, subAgents }: Ticket): Promise<Watched> {
    const { sessionLog, device, failures, isHeldUp } = this.parts;
    const fresh: Watched = { trails: new Map(), life: "", quietTicks: 0, finding: { id: 0, steps: 0 } };
    const watched = this.watched.get(id) ?? fresh;
    this.watched.set(id, watched);
    const { trails } = watched;
    for (const { id: agent, ended } of [{ id: "", ended: false }, ...subAgents]) {
      if (!ended && !trails.has(agent)) trails.set(agent, new Trail(await sessionLog(id, agent || undefined)));
      const trail = trails.get(agent);
      await trail?.follow();
      if (ended && trail) trail.steps = [];
    }
    // While the provider fails, a Worker that waits for it is not at fault.
    const life = [await device.printed(id), failures().count, ...[...trails.values()].map(({ pulse }) => pulse)].join();
    watched.quietTicks = life === watched.life && !isHeldUp() ? watched.quietTicks + 1 : 0;
    watched.life = life;
    return watched;
  }
}

function silence({ quietTicks, trails }: Watched): Trouble | undefined {
  if (quietTicks < ticks(SILENT_MINUTES)) return undefined;
  const evidence = [
    `For ${SILENT_MINUTES} minutes it has finished no step, and none of its commands has printed.`,
    `Its last call: ${describe(trails.get("")?.lastCall)}`,
  ];
  return { kind: "silent", evidence };
}

function loop({ trails }: Watched): Trouble | undefined {
  for (const [agent, trail] of trails) {
    const evidence = trail.loop();
    if (evidence) return { kind: "loop", evidence: agent ? [`It is the sub-agent ${agent}.`, ...evidence] : evidence };
  }
  return undefined;
}

/** Findings end with the work, or when a person has let a held ticket go on. */
function clearEnded(transaction: Transaction): void {
  const { view } = transaction;
  for (const id of view.findings.ticketsWithOpenFindings()) {
    const [{ status, nudge }, open] = [view.tickets.get(id), view.findings.openOfTicket(id)];
    const released = open.at(-1)?.step === "held" && !view.needs.find(needId.watchdog(id));
    if (released || !nudge || !["queued", "running", "waiting"].includes(status)) transaction.emit(...clearing(open));
  }
}
