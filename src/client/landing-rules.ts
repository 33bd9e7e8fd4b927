import { RuleTerms } from "../domain/merging/landing-rule";
import type { LandingTarget } from "../domain/merging/queue";
import { parseOrThrow, UserError } from "../lib/errors";
import type { Connection } from "./connection";
import { openCheckout } from "./landing";

/** A new rule is for the person's checkout, and for the branch that it is on now. */
export async function findRuleTarget(connection: Connection): Promise<LandingTarget> {
  const checkout = await openCheckout(connection);
  if (!checkout) throw new UserError(`${connection.paths.checkout.root} is no repository to land in.`);
  const branch = await checkout.getCurrentBranch();
  if (branch === undefined) throw new UserError("Your checkout is not on a branch. Switch to one, then try again.");
  return { checkout: checkout.name, branch };
}

export function parseRuleTerms(target: LandingTarget, patterns: string[], maxLines: number): RuleTerms {
  return parseOrThrow(RuleTerms, { ...target, patterns, maxLines });
}
