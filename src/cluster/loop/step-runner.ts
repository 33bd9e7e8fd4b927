import { LRUCache } from "lru-cache";
import { systemClock } from "../../adapters/clock";
import { createQueuedModel } from "../../adapters/model/availability/queued-model";
import { withPictures } from "../../adapters/model/pictures";
import type { Configuration } from "../../config/configuration";
import { advanceWorker } from "../../core/worker/advance";
import { withModelName, withTicket } from "../../core/worker/role";
import { Session } from "../../core/worker/session";
import type { JobStatus, PauseStep, SubAgentStatus } from "../../core/worker/step";
import type { SessionRecord } from "../../domain/sessions/entry";
import type { Model } from "../../ports/model";
import type { WorkerHost } from "../../ports/worker-host";
import type { loopToHub } from "../protocol";
import type { RpcCaller } from "../rpc";
import type { DriverStatus, SessionRef, StepActivityInput, StepActivityResult } from "../workflow-contract";

const MAX_CACHED_SESSIONS = 200;
/** An erasure does not reach a loop's memory, so a cached session must expire soon. */
const CACHE_TTL_MS = 600_000;

interface CachedSession {
  session: Session;
  log: { length: number };
}

/** Takes a Worker's step as a single machine does, but reaches the session and the `WorkerHost` through the hub. */
export class StepRunner {
  /** The cache only saves reading each session again from its start. */
  private readonly cache = new LRUCache<string, CachedSession>({
    max: MAX_CACHED_SESSIONS,
    ttl: CACHE_TTL_MS,
    ttlAutopurge: true,
  });
  private readonly model: Model;

  constructor(
    private readonly callHub: RpcCaller<typeof loopToHub>,
    private readonly configuration: Configuration,
    signal: AbortSignal,
  ) {
    const pictures = { get: async (id: string) => Buffer.from(await callHub("picture", { id }), "base64") };
    this.model = createQueuedModel({
      clock: systemClock,
      configuration: () => configuration,
      signal,
      getModel: () => withPictures(configuration.model, pictures, configuration.seesPictures),
      windowTokens: configuration.windowTokens,
      onStatus: (status) => void callHub("modelStatus", status).catch(() => undefined),
    });
  }

  /** Advances the session until the workflow has something to do, such as a device call or a new sub-agent. */
  step(ref: SessionRef, input: StepActivityInput, signal: AbortSignal): Promise<StepActivityResult> {
    return this.withSession(ref, async (session, modelOverride) => {
      const { state } = session;
      const worker = {
        ticket: ref.ticket,
        subAgent: ref.agent,
        session,
        host: this.createWorkerHost(ref),
        model: withTicket(modelOverride ? withModelName(this.model, modelOverride) : this.model, ref.ticket),
        clock: systemClock,
        windowTokens: (name = modelOverride) => this.configuration.windowTokens(name),
        seesPictures: () => this.configuration.seesPictures({ role: "worker", model: modelOverride }),
        reviewSettings: () => this.configuration.review,
      };
      const jobStatus = await this.readJobStatus(ref, input);
      for (;;) {
        signal.throwIfAborted();
        const next = await advanceWorker(worker, jobStatus, signal);
        const subAgents = [...state.subAgents.keys()];
        if (next.kind === "again" && subAgents.join() === Object.keys(input.subAgents).join()) continue;
        if (next.kind === "wait")
          return { kind: "wait", subAgents, jobs: next.jobs, ms: next.untilMs && next.untilMs - systemClock.now() };
        if (next.kind === "pause") await this.callHub("pause", { ...ref, entry: next.entry });
        if (next.kind !== "run") return { kind: next.kind, subAgents };
        await this.callHub("order", { ...ref, position: state.length, calls: next.calls });
        return { kind: "run", subAgents, position: state.length };
      }
    });
  }

  /** A session leaves the cache while in use, since an attempt that Temporal gave up on may still be running. */
  private async withSession<T>(ref: SessionRef, use: (session: Session, model?: string) => Promise<T>): Promise<T> {
    const { length, model } = await this.callHub("open", ref);
    const key = [ref.ticket, ref.run, ref.agent].join();
    const cached = this.cache.get(key);
    this.cache.delete(key);
    const opened = cached ?? (await this.openSession(ref));
    opened.log.length = length;
    await opened.session.catchUp();
    const result = await use(opened.session, model);
    this.cache.set(key, opened);
    return result;
  }

  private async openSession(ref: SessionRef): Promise<CachedSession> {
    const log = {
      length: 0,
      read: (from: number, to: number) => this.callHub("read", { ...ref, from, to }),
      append: async (records: readonly unknown[]): Promise<void> => {
        await this.callHub("append", { ...ref, position: log.length, records: records as SessionRecord[] });
        log.length += records.length;
      },
    };
    const secrets = (): string[] => this.configuration.secrets;
    return { log, session: await Session.open({ log, clock: systemClock, secrets, subAgent: ref.agent }) };
  }

  private async readJobStatus(ref: SessionRef, { live, subAgents }: StepActivityInput): Promise<JobStatus> {
    const statuses = new Map<string, SubAgentStatus>();
    for (const [agent, status] of Object.entries(subAgents))
      statuses.set(agent, await this.readSubAgentStatus({ ...ref, agent }, status));
    return {
      isJobRunning: (job) => live.includes(job),
      getSubAgentStatus: (id) => statuses.get(id) ?? { kind: "running" },
    };
  }

  private async readSubAgentStatus(ref: SessionRef, status: DriverStatus): Promise<SubAgentStatus> {
    if (status === "running") return { kind: "running" };
    if (status === "ended")
      return this.withSession(ref, ({ state }) => Promise.resolve({ kind: "ended", report: state.finalReport ?? "" }));
    return { kind: "pause", entry: (await this.callHub("pauseOf", ref)) as PauseStep["entry"] };
  }

  private createWorkerHost({ run }: SessionRef): WorkerHost {
    const { callHub } = this;
    return {
      getTicket: (ticket) => callHub("ticket", { ticket }),
      readInbox: (ticket, after) => callHub("inbox", { ticket, after }),
      propose: (ticket, session, proposals) => callHub("propose", { ticket, run, session, proposals }),
      listApprovals: () => callHub("approvals", {}),
      findDecision: (need, ticket, permission) => callHub("decision", { need, ticket, permission }),
      findBudgetNeed: (ticket) => callHub("overBudget", { ticket }),
      recall: (query) => callHub("recall", query),
      listNotes: (ticket) => callHub("memory", { ticket }),
    };
  }
}
