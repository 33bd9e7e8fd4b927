import { shortId, type Ticket } from "../../../domain/tickets/ticket";
import { UserError } from "../../../lib/errors";
import type { Clock } from "../../../ports/clock";

/** A claim outlasts most git hooks. After its hooks, a landing claims again, and fails if another has the ticket. */
const CLAIM_MINUTES = 10;

/** The owner's list of which checkout is landing which ticket, so that two clones cannot both land one. */
export class LandingClaims {
  private readonly claims = new Map<string, { checkout: string; until: number }>();

  constructor(private readonly clock: Clock) {}

  claim({ id, status, closure, evidence }: Ticket, commit: string, checkout: string): void {
    const name = `Ticket ${shortId(id)}`;
    if (closure) throw new UserError(`${name} has been ${closure.how} meanwhile.`);
    if (status !== "done" || evidence?.commit !== commit)
      throw new UserError(`${name} has newer work by now. Review it again.`);
    const other = this.claims.get(id);
    if (other && other.checkout !== checkout && other.until > this.clock.now())
      throw new UserError(
        `${name} is being landed in ${other.checkout}. If that was interrupted, run \`superagent undo\` there, or try again in ${CLAIM_MINUTES} minutes.`,
      );
    this.claims.set(id, { checkout, until: this.clock.now() + CLAIM_MINUTES * 60_000 });
  }

  release(ticket: string, checkout: string): void {
    if (this.claims.get(ticket)?.checkout === checkout) this.claims.delete(ticket);
  }
}
