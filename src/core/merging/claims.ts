import type { Clock } from "../../domain/clock";
import { Refusal } from "../../domain/refusal";
import { shortId, type Ticket } from "../../domain/ticket";

/** Longer than most hooks take. A landing claims its ticket again after them, and is refused if another has it by then. */
const CLAIM_MINUTES = 10;

/** The owner's list of which checkout is landing which ticket, so that two clones cannot both land one. */
export class LandingClaims {
  private readonly claims = new Map<string, { checkout: string; until: number }>();

  constructor(private readonly clock: Clock) {}

  claim({ id, status, closure, evidence }: Ticket, commit: string, checkout: string): void {
    const name = `Ticket ${shortId(id)}`;
    if (closure) throw new Refusal(`${name} has been ${closure.how} meanwhile.`);
    if (status !== "done" || evidence?.commit !== commit)
      throw new Refusal(`${name} has newer work by now. Review it again.`);
    const other = this.claims.get(id);
    if (other && other.checkout !== checkout && other.until > this.clock.now())
      throw new Refusal(
        `${name} is being landed in ${other.checkout}. If that was interrupted, run \`superagent undo\` there, or try again in ${CLAIM_MINUTES} minutes.`,
      );
    this.claims.set(id, { checkout, until: this.clock.now() + CLAIM_MINUTES * 60_000 });
  }

  release(ticket: string, checkout: string): void {
    if (this.claims.get(ticket)?.checkout === checkout) this.claims.delete(ticket);
  }
}
