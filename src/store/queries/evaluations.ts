import type { Evaluation } from "../../domain/messages/evaluation";
import { Table } from "../table";

export class EvaluationTable extends Table<Evaluation> {
  ofTrigger(trigger: string): Evaluation[] {
    return this.where(`"trigger" = ? ORDER BY seq`, trigger);
  }

  /** A trigger's evaluations that no person has overruled and no Worker has handed back. */
  current(trigger: string): Evaluation[] {
    return this.ofTrigger(trigger).filter(({ current }) => current);
  }

  ofTicket(ticket: string | null, afterEvaluation = 0): Evaluation[] {
    return this.where("ticket = ? AND seq > ? ORDER BY seq", ticket, afterEvaluation);
  }

  /** The evaluations that gave a ticket a message, after the last one that its Worker has read. */
  inbox(ticket: string, afterEvaluation: number): Evaluation[] {
    return this.ofTicket(ticket, afterEvaluation).filter(
      ({ action, current }) => action === "accept" || (action === "attach" && current),
    );
  }

  /** The model's current evaluations that ignored their trigger, or those that did not. */
  newestByModel(outcome: "ignored" | "acted", limit: number): Evaluation[] {
    const action = `body ->> 'action' ${outcome === "ignored" ? "=" : "!="} 'ignore'`;
    return this.newestWhere(`"by" = 'model' AND body ->> 'current' AND ${action}`, limit);
  }

  /** The ids of the triggers on which a person has overruled the model. */
  newestOverruledTriggers(limit: number): string[] {
    return this.select(
      `"trigger"`,
      `"by" = 'human' AND body ->> 'current' AND "trigger" IN (
         SELECT "trigger" FROM evaluations AS other WHERE other."trigger" = evaluations."trigger" AND other."by" = 'model'
       ) GROUP BY 1 ORDER BY max(seq) DESC LIMIT ?`,
      limit,
    ).map(([id]) => String(id));
  }
}
