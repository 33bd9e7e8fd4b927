import { setMaxListeners } from "node:events";
import type { Specialist } from "../../domain/knowledge/specialist";
import { type PreparedWorktree, SET_UP_JOB } from "../../domain/sessions/device-call";
import type { BilledCall } from "../../domain/sessions/entry";
import { getTicketModel } from "../../domain/tickets/agent-choice";
import { isUntrusted } from "../../domain/tickets/ticket";
import { WakeSignal } from "../../lib/wake-signal";
import type { BlobStore } from "../../ports/blob-store";
import type { Device } from "../../ports/device";
import type { Log } from "../../ports/log";
import type { OutsideAgent } from "../../ports/outside-agent";
import type { WorkerRunner } from "../../ports/runner";
import { advanceWorker } from "./advance";
import { buildOpeningEntries, buildSubAgentOpeningEntries } from "./opening-entries";
import { resolveWorkerRole, withModelName, withTicket } from "./role";
import { Session } from "./session";
import type { JobStatus, PauseStep, Worker } from "./step";
import { type RunSubAgent, SubAgentPool } from "./sub-agent-pool";

interface LocalRunnerDeps extends Pick<Worker, "host" | "model" | "clock" | "windowTokens" | "reviewSettings"> {
  sessionLog: (ticket: string, subAgent?: string) => Promise<Log>;
  device: Device;
  secrets: () => string[];
  attachments: BlobStore;
  seesPictures: (model: string | undefined) => Promise<boolean>;
  recordSpend: (ticket: string, call: BilledCall) => Promise<void>;
  assignAgent: (ticket: string, specialist: Specialist | undefined) => Promise<void>;
}

/** Runs each Worker in this process: calls `advanceWorker` in a loop, and does the device calls and the waiting. */
export class LocalRunner implements WorkerRunner {
  private readonly wakeSignals = new Map<string, WakeSignal>();

  constructor(private readonly deps: LocalRunnerDeps) {}

  async run(id: string, signal: AbortSignal): Promise<void> {
    const { host, device } = this.deps;
    const wakeSignal = new WakeSignal();
    this.wakeSignals.set(id, wakeSignal);
    let pool: SubAgentPool | undefined;
    try {
      const session = await this.openSession(id);
      const hasStarted = session.state.length > 0;
      const role = await resolveWorkerRole(await host.getTicket(id), hasStarted, this.deps);
      if (!hasStarted) await this.deps.assignAgent(id, role.specialist);
      const ticket = await host.getTicket(id);
      const chosenModel = getTicketModel(ticket, role.specialist);
      // An agent's model may be another provider's, so the plan and the review keep the usual one.
      const modelName = ticket.agent === undefined ? chosenModel : undefined;
      const model = withTicket(modelName ? withModelName(this.deps.model, modelName) : this.deps.model, id);
      const windowTokens = (name = modelName): Promise<number> => this.deps.windowTokens(name);
      const agent = ticket.agent === undefined ? undefined : this.openAgent(id, ticket.agent, chosenModel);
      const seesPictures = (): Promise<boolean> => this.deps.seesPictures(chosenModel);
      const worker: Worker = { ...this.deps, ticket: id, session, model, agent, windowTokens, seesPictures };
      const prepared = await device.prepare(id, ticket.base, signal, isUntrusted(ticket));
      await session.append(...buildOpeningEntries(session.state, prepared, role));
      pool = new SubAgentPool(this.createSubAgentRunner(worker, prepared), wakeSignal.notify);
      await this.drive(worker, wakeSignal, signal, pool);
    } finally {
      this.wakeSignals.delete(id);
      await pool?.keepOnly(new Map());
      await device.endJobs(id);
    }
  }

  wake(ticket: string): void {
    this.wakeSignals.get(ticket)?.notify();
  }

  async measureProgress(ticket: string): Promise<number> {
    const { subAgents } = await this.deps.host.getTicket(ticket);
    const owners = [undefined, ...subAgents.map(({ id }) => id)];
    const sessions = await Promise.all(owners.map((subAgent) => this.openSession(ticket, subAgent)));
    return sessions.reduce((sum, { state }) => sum + state.completedCalls, 0);
  }

  private async openSession(ticket: string, subAgent?: string): Promise<Session> {
    const { sessionLog, clock, device } = this.deps;
    const secrets = (): string[] => [...this.deps.secrets(), ...device.getKnownSecrets()];
    return Session.open({ log: await sessionLog(ticket, subAgent), clock, secrets, subAgent });
  }

  private openAgent(ticket: string, name: string, model: string | undefined): OutsideAgent {
    const { device, host, attachments, recordSpend } = this.deps;
    return device.openAgent({
      ticket,
      name,
      model,
      findBudgetNeed: () => host.findBudgetNeed(ticket),
      recordSpend: (call) => recordSpend(ticket, call),
      readPicture: (id) => attachments.get(id),
    });
  }

  private createSubAgentRunner(parent: Worker, prepared: PreparedWorktree): RunSubAgent {
    return async (subAgent, task, signal) => {
      const session = await this.openSession(parent.ticket, subAgent);
      try {
        await session.append(...buildSubAgentOpeningEntries(session.state, prepared, parent.session.state, task));
        const pause = await this.drive({ ...parent, subAgent, session, agent: undefined }, new WakeSignal(), signal);
        return pause ?? { kind: "ended", report: session.state.finalReport ?? "" };
      } finally {
        for (const [job, offset] of session.state.jobs) {
          if (job !== SET_UP_JOB)
            await this.deps.device.run(parent.ticket, { op: "stop", job, offset }, new AbortController().signal);
        }
      }
    };
  }

  /** Advances a Worker until it rests or is aborted. Returns the pause of a sub-agent that needs a person. */
  private async drive(
    worker: Worker,
    wakeSignal: WakeSignal,
    signal: AbortSignal,
    pool?: SubAgentPool,
  ): Promise<PauseStep | undefined> {
    const { device, clock } = this.deps;
    const { ticket, session } = worker;
    // Each of many parallel device calls adds a listener to the signal.
    setMaxListeners(0, signal);
    const jobStatus: JobStatus = {
      isJobRunning: (job) => device.isJobRunning(ticket, job),
      getSubAgentStatus: (id) => pool?.getStatus(id) ?? { kind: "running" },
    };
    while (!signal.aborted) {
      const next = await advanceWorker(worker, jobStatus, signal);
      if (next.kind === "rest") break;
      if (next.kind === "pause") return next;
      await pool?.keepOnly(session.state.subAgents);
      if (next.kind === "run") {
        signal.throwIfAborted();
        await session.append(...(await Promise.all(next.calls.map((call) => device.run(ticket, call, signal)))));
      }
      if (next.kind === "wait") {
        const waitOver = new AbortController();
        const waitSignal = AbortSignal.any([signal, waitOver.signal]);
        await Promise.race([
          wakeSignal.wait(waitSignal),
          ...(next.untilMs === undefined ? [] : [clock.sleep(next.untilMs - clock.now(), waitSignal)]),
          ...(worker.agent?.running ? [worker.agent.running.waitForEntries(waitSignal)] : []),
          ...next.jobs.map((job) => device.waitForJobEnd(ticket, job)),
        ]);
        waitOver.abort();
      }
    }
    return undefined;
  }
}
