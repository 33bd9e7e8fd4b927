import { LRUCache } from "lru-cache";
import { systemClock } from "../../adapters/clock";
import { withPictures } from "../../adapters/model/pictures";
import { retrying } from "../../adapters/model/retry";
import { Failures } from "../../adapters/model/failures";
import { advance } from "../../core/worker/advance";
import { named } from "../../core/worker/role";
import { Session } from "../../core/worker/session";
import type { Pause, Sight, SubAgentStatus } from "../../core/worker/tools/tool";
import type { Desk } from "../../domain/desk";
import type { Model } from "../../domain/model";
import type { SessionRecord } from "../../domain/session";
import type { Configuration } from "../../host/configuration";
import type { Asker } from "../methods";
import type { Seat, Seen, Standing, Turn } from "../pointers";
import type { fromLoop } from "../protocol";

const KEPT_SESSIONS = 200;
/** An erasure does not reach a loop's memory, so nothing stays there for long. */
const KEPT_MS = 600_000;

interface Opened {
  session: Session;
  log: { length: number };
}

/** Takes the same step as one machine does, with the session and the desk on the hub. */
export class Stepper {
  /** Only to spare reading a session from its start. */
  private readonly kept = new LRUCache<string, Opened>({ max: KEPT_SESSIONS, ttl: KEPT_MS, ttlAutopurge: true });
  private readonly model: Model;

  constructor(
    private readonly ask: Asker<typeof fromLoop>,
    private readonly configuration: Configuration,
  ) {
    const pictures = { get: async (id: string) => Buffer.from(await ask("picture", { id }), "base64") };
    const failures = new Failures((failure) => void ask("provider", { failure }).catch(() => undefined));
    const model = failures.of(withPictures(configuration.model, pictures, configuration.seesPictures));
    const alert = (message?: string): void => void ask("trouble", { message }).catch(() => undefined);
    this.model = retrying(() => model, systemClock, alert);
  }

  /** Advances until there is something for the workflow to do. */
  step(seat: Seat, seen: Seen, signal: AbortSignal): Promise<Turn> {
    return this.withSession(seat, async (session, chosen) => {
      const { state } = session;
      const worker = {
        ticket: seat.ticket,
        subAgent: seat.agent,
        session,
        desk: this.desk(seat),
        model: chosen ? named(this.model, chosen) : this.model,
        clock: systemClock,
        windowTokens: () => this.configuration.windowTokens,
      };
      const sight = await this.sight(seat, seen);
      for (;;) {
        signal.throwIfAborted();
        const next = await advance(worker, sight, signal);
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
  private async withSession<T>(seat: Seat, use: (session: Session, model?: string) => Promise<T>): Promise<T> {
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

  private async open(seat: Seat): Promise<Opened> {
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

  private async sight(seat: Seat, { live, subAgents }: Seen): Promise<Sight> {
    const statuses = new Map<string, SubAgentStatus>();
    for (const [agent, standing] of Object.entries(subAgents))
      statuses.set(agent, await this.statusOf({ ...seat, agent }, standing));
    return { isLive: (job) => live.includes(job), subAgent: (id) => statuses.get(id) ?? { kind: "running" } };
  }

  private async statusOf(seat: Seat, standing: Standing): Promise<SubAgentStatus> {
    if (standing === "running") return { kind: "running" };
    if (standing === "paused") return { kind: "pause", entry: (await this.ask("pauseOf", seat)) as Pause["entry"] };
    return this.withSession(seat, ({ state }) => Promise.resolve({ kind: "ended", report: state.report ?? "" }));
  }

  private desk({ run }: Seat): Desk {
    const { ask } = this;
    return {
      ticket: (ticket) => ask("ticket", { ticket }),
      inbox: (ticket, after) => ask("inbox", { ticket, after }),
      propose: (ticket, session, proposals) => ask("propose", { ticket, run, session, proposals }),
      approvals: () => ask("approvals", {}),
      decision: (need, ticket, permission) => ask("decision", { need, ticket, permission }),
      overBudget: (ticket) => ask("overBudget", { ticket }),
      recall: (query) => ask("recall", query),
      memory: (ticket) => ask("memory", { ticket }),
    };
  }
}
