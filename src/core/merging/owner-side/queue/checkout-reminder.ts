import type { Journal } from "../../../../store/journal";
import type { View } from "../../../../store/view";
import { raiseLandingNeed } from "./needs";
import { findBlocker, listReadyBatches } from "./status";

/** This is longer than a restart of the editor, and than most git hooks. */
const REMIND_AFTER_MS = 30 * 60_000;

/** Returns the text of a need for each checkout whose process has to act next, with one of the tickets that wait. */
export function listCheckoutWaits(view: View): Map<string, string> {
  const landings = [
    ...view.mergeQueue.all().filter((entry) => findBlocker(view, entry)?.cause === "tip"),
    ...listReadyBatches(view).flatMap(({ steps }) => steps),
  ];
  return new Map(
    landings.map(({ checkout, ticket }) => [
      `The merge queue waits for ${checkout}. Open that folder in VS Code, or run \`superagent serve\` in it.`,
      ticket,
    ]),
  );
}

/** A queued result has left the inbox. So if no process in its checkout takes it, the person is told, once. */
export class CheckoutReminder {
  /** The key is a need's text. The time is Infinity once that need has been raised. */
  private dueTimes = new Map<string, number>();

  constructor(private readonly journal: Journal) {}

  get nextDueAt(): number {
    return Math.min(...this.dueTimes.values());
  }

  async raiseDueNeeds(now: number): Promise<void> {
    const texts = [...listCheckoutWaits(this.journal.view).keys()];
    this.dueTimes = new Map(texts.map((text) => [text, this.dueTimes.get(text) ?? now + REMIND_AFTER_MS]));
    for (const [text, dueAt] of this.dueTimes) {
      if (dueAt > now) continue;
      await this.journal.commit(({ view, emit }) => {
        const ticket = listCheckoutWaits(view).get(text);
        if (ticket) emit(...raiseLandingNeed(view, ticket, text));
      });
      this.dueTimes.set(text, Infinity);
    }
  }
}
