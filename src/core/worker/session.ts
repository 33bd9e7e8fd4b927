import type { Clock } from "../../domain/clock";
import { STORE_VERSION } from "../../domain/event";
import type { Log } from "../../domain/log";
import { type Entry, readSession, type SessionRecord } from "../../domain/session";
import { State } from "./state";

/** A session's log, with the state that follows from it. */
export class Session {
  readonly state = new State();

  private constructor(
    private readonly log: Log,
    private readonly clock: Clock,
  ) {}

  static async open(log: Log, clock: Clock): Promise<Session> {
    const session = new Session(log, clock);
    for (const record of await readSession(log, 0, log.length)) session.state.add(record);
    return session;
  }

  async append(...entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const records = entries.map((entry): SessionRecord => ({ v: STORE_VERSION, at: this.clock.now(), ...entry }));
    await this.log.append(records);
    for (const record of records) this.state.add(record);
  }
}
