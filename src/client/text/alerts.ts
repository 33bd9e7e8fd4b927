import { formatOutageStart, oldestOfEachProvider, type Outage } from "../../domain/outage";
import type { Translate } from "./translate";

export interface AlertWording {
  /** Returns the host's alerts, with those about outages translated. */
  alerts: (status: { alerts: string[]; outages?: Outage[] }, locale: string | undefined) => string[];
}

export function createAlertWording(t: Translate): AlertWording {
  const describeOutage = (outage: Outage, locale: string | undefined): string => {
    const { provider, reason, fallback } = outage;
    const since = formatOutageStart(outage, locale);
    return [
      t("Calls to {0} have failed since {1} ({2}).", provider, since, reason.replace(/\.$/, "")),
      fallback
        ? t("{0} has taken over until they succeed again.", fallback.model)
        : t("Superagent is trying again, and the work will go on by itself."),
      ...(fallback?.problem ? [t("Calls that it cannot take wait: {0}", fallback.problem)] : []),
    ].join(" ");
  };
  return {
    alerts({ alerts, outages = [] }, locale): string[] {
      const notices = oldestOfEachProvider(outages).map((outage) => describeOutage(outage, locale));
      return [...alerts.slice(0, alerts.length - notices.length), ...notices];
    },
  };
}
