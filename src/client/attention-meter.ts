const IDLE_MS = 60_000;
/** Each report is a record in the journal, so time is gathered up to this much. */
const REPORT_MS = 60_000;

/** A ticket is shown on the board, as its page or an inbox item, or in a diff. */
type AttentionPlace = "board" | "diff";

/** Measures how long a person attends to each ticket. They attend to one at a time. */
export class AttentionMeter {
  private current: { ticket: string; place: AttentionPlace; activeAt: number; unreportedMs: number } | undefined;

  constructor(
    private readonly now: () => number,
    private readonly report: (ticket: string, ms: number) => void,
  ) {}

  /** Call this when the person opens the ticket, and whenever they scroll, point or type in it. */
  noteActivity(ticket: string, place: AttentionPlace): void {
    const soFarMs = this.measure();
    const continues = this.current?.ticket === ticket && soFarMs < REPORT_MS;
    if (!continues) this.stop();
    this.current = { ticket, place, activeAt: this.now(), unreportedMs: continues ? soFarMs : 0 };
  }

  /** The news that one place was left can arrive after activity in the other, which must go on. */
  leave(place: AttentionPlace): void {
    if (this.current?.place === place) this.stop();
  }

  stop(): void {
    const ms = Math.round(this.measure());
    if (this.current && ms > 0) this.report(this.current.ticket, ms);
    this.current = undefined;
  }

  private measure(): number {
    return this.current ? this.current.unreportedMs + Math.min(this.now() - this.current.activeAt, IDLE_MS) : 0;
  }
}
