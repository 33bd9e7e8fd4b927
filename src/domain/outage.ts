import * as z from "zod";

/** One of a provider's models fails every call. */
export const Outage = z.object({
  provider: z.string(),
  role: z.enum(["router", "worker"]),
  since: z.number(),
  /** The first error, so that the notice does not change at each try. */
  reason: z.string(),
  /** The longest that a call has waited. With no fallback, this includes the wait that the provider has asked for. */
  waitMinutes: z.number(),
  /** The tickets that it holds up. */
  tickets: z.array(z.string()),
  /** Set once the fallback has taken over. `problem` says why it has not taken some call. */
  fallback: z.object({ model: z.string(), problem: z.string().optional() }).optional(),
});
export type Outage = z.infer<typeof Outage>;

/** How one process's model calls are faring. */
export const ModelStatus = z.object({
  outages: z.array(Outage),
  /** Whether any call waits, for an outage to end or for its turn under a provider's limit. */
  hasWaitingCalls: z.boolean(),
  /** The tickets whose calls wait. A loop of an earlier release does not tell, so any ticket may be among them. */
  waitingTickets: z.array(z.string()).optional(),
});
export type ModelStatus = z.infer<typeof ModelStatus>;

export function formatOutageStart({ since }: Outage, locale: string | undefined): string {
  return new Date(since).toLocaleString(locale, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/** A provider gets one notice, however many of its models fail and however many processes see that. */
export function oldestOfEachProvider(outages: Outage[]): Outage[] {
  const oldestFirst = outages.toSorted((a, b) => a.since - b.since);
  return oldestFirst.filter((outage) => outage === oldestFirst.find(({ provider }) => provider === outage.provider));
}

export function describeOutages(outages: Outage[]): string[] {
  return oldestOfEachProvider(outages).map((outage) => {
    const { provider, reason, fallback } = outage;
    const cause = `Calls to ${provider} have failed since ${formatOutageStart(outage, "en")} (${reason.replace(/\.$/, "")}).`;
    if (!fallback) return `${cause} Superagent is trying again, and the work will go on by itself.`;
    const exception = fallback.problem ? ` Calls that it cannot take wait: ${fallback.problem}` : "";
    return `${cause} ${fallback.model} has taken over until they succeed again.${exception}`;
  });
}
