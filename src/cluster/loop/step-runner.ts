import { LRUCache } from "lru-cache";
import { systemClock } from "../../adapters/clock";
import { ModelFailureCounter } from "../../adapters/model/failure-counter";
import { withPictures } from "../../adapters/model/pictures";
import { withModelRetries } from "../../adapters/model/retry";
import type { Configuration } from "../../config/configuration";
import { advanceWorker } from "../../core/worker/advance";
import { withModelName } from "../../core/worker/role";
import { Session } from "../../core/worker/session";
import type { JobStatus, PauseStep, SubAgentStatus } from "../../core/worker/step";
import type { SessionRecord } from "../../domain/sessions/entry";
import type { Model } from "../../ports/model";
import type { WorkerHost } from "../../ports/worker-host";
import type { loopToHub } from "../protocol";
import type { RpcCaller } from "../rpc";
import type { DriverStatus, SessionRef, StepActivityInput, StepActivityResult } from "../workflow-contract";

const MAX_CACHED_SESSIONS = 200;
/** An erasure does not reach a loop's memory, so nothing stays there for long. */
const CACHE_TTL_MS = 600_000;

interface CachedSession {
  session: Session;
  log: { length: number };
}

/** Takes the same step as one machine does, with the session and the desk on the hub. */
export class StepRunner {
  /** Only to spare reading a session from its start. */
  private readonly kept = new LRUCache<string, CachedSession>({
    max: MAX_CACHED_SESSIONS,
    ttl: CACHE_TTL_MS,
    ttlAutopurge: true,
  });
  private readonly model: Model;

  constructor(
    private readonly ask: RpcCaller<typeof loopToHub>,
    private readonly configuration: Configuration,
  ) {
    const pictures = { get: async (id: string) => Buffer.from(await ask("picture", { id }), "base64") };
    const failures = new ModelFailureCounter((failure) => void ask("provider", { failure }).catch(() => undefined));
    const model = failures.wrap(withPictures(configuration.model, pictures, configuration.seesPictures));
    const alert = (message?: string): void => void ask("trouble", { message }).catch(() => undefined);
    this.model = withModelRetries(() => model, systemClock, alert);
  }

  /** Advances until there is something for the workflow to do. */
  step(seat: SessionRef, seen: StepActivityInput, signal: AbortSignal): Promise<StepActivityResult> {
    return this.withSession(seat, async (session, chosen) => {
      const { state } = session;
      const worker = {
        ticket: seat.ticket,
        subAgent: seat.agent,
        session,
        host: this.desk(seat),
        model: chosen ? withModelName(this.model, chosen) : this.model,
        clock: systemClock,
        windowTokens: () => this.configuration.windowTokens,
      };
      const sight = await this.sight(seat, seen);
      for (;;) {
        signal.throwIfAborted();
        const next = await advanceWorker(worker, sight, signal);
        const subAgents = [...state.subAgents.keys()];
        if (next.kind === "again" && subAgents.join() === Object.keys(seen.subAgents).join()) continue;
        if (next.kind === "wait")
          return { kind: "wait", subAgents, jobs: next.jobs, ms: next.untilMs && next.untilMs - systemClock.now() };
        if (next.kind === "pause") await this.ask("pause", { ...seat, entry: next.entry });
        if (next.kind !== "run") return { kind: next.kind, subAgents };
        await this.ask("order", { ...seat, position: state.length, calls: next.calls });
        return { kind: "run", subAgents, position: state.length };
      }
    });
  }

  /** The session is out of the cache meanwhile, since an attempt that Temporal has given up on may still be going. */
  private async withSession<T>(seat: SessionRef, use: (session: Session, model?: string) => Promise<T>): Promise<T> {
    const { length, model } = await this.ask("open", seat);
    const key = [seat.ticket, seat.run, seat.agent].join();
    const kept = this.kept.get(key);
    this.kept.delete(key);
    const opened = kept ?? (await this.open(seat));
    opened.log.length = length;
    await opened.session.catchUp();
    const result = await use(opened.session, model);
    this.kept.set(key, opened);
    return result;
  }

  private async open(seat: SessionRef): Promise<CachedSession> {
    const log = {
      length: 0,
      read: (from: number, to: number) => this.ask("read", { ...seat, from, to }),
      append: async (records: readonly unknown[]): Promise<void> => {
        await this.ask("append", { ...seat, position: log.length, records: records as SessionRecord[] });
        log.length += records.length;
      },
    };
    const secrets = (): string[] => this.configuration.secrets;
    return { log, session: await Session.open({ log, clock: systemClock, secrets, subAgent: seat.agent }) };
  }

  private async sight(seat: SessionRef, { live, subAgents }: StepActivityInput): Promise<JobStatus> {
    const statuses = new Map<string, SubAgentStatus>();
    for (const [agent, standing] of Object.entries(subAgents))
      statuses.set(agent, await this.statusOf({ ...seat, agent }, standing));
    return {
      isJobRunning: (job) => live.includes(job),
      getSubAgentStatus: (id) => statuses.get(id) ?? { kind: "running" },
    };
  }

  private async statusOf(seat: SessionRef, standing: DriverStatus): Promise<SubAgentStatus> {
    if (standing === "running") return { kind: "running" };
    if (standing === "paused") return { kind: "pause", entry: (await this.ask("pauseOf", seat)) as PauseStep["entry"] };
    return this.withSession(seat, ({ state }) => Promise.resolve({ kind: "ended", report: state.finalReport ?? "" }));
  }

  private desk({ run }: SessionRef): WorkerHost {
    const { ask } = this;
    return {
      getTicket: (ticket) => ask("ticket", { ticket }),
      readInbox: (ticket, after) => ask("inbox", { ticket, after }),
      propose: (ticket, session, proposals) => ask("propose", { ticket, run, session, proposals }),
      listApprovals: () => ask("approvals", {}),
      findDecision: (need, ticket, permission) => ask("decision", { need, ticket, permission }),
      findBudgetNeed: (ticket) => ask("overBudget", { ticket }),
      recall: (query) => ask("recall", query),
      listNotes: (ticket) => ask("memory", { ticket }),
    };
  }
}
