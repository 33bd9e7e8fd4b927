import type { LandingRule } from "../../domain/merging/landing-rule";
import { Table } from "../table";

/** A removed rule keeps its row, so that no other rule gets its id. */
export class LandingRuleTable extends Table<LandingRule & { removed?: true }> {
  get nextId(): string {
    return `R${this.nextSeq()}`;
  }

  active(): LandingRule[] {
    return this.where("body ->> 'removed' IS NULL ORDER BY seq");
  }
}
