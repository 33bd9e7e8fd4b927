import type { RepositoryStatus } from "../../domain/repository-summary";
import { formatCost } from "../../lib/format";
import type { Translate } from "./translate";

/** Says in one line what runs in a repository, and what it has cost today. */
export function describeRepositoryWork(status: RepositoryStatus, t: Translate): string {
  const { running, queued, isHeldUp, host, costUsd } = status;
  const facts = [
    isHeldUp && t("All work waits for you"),
    running > 0 && t("{0} running", running),
    queued > 0 && (host ? t("{0} queued", queued) : t("{0} waiting until you open it", queued)),
    host?.kind === "background" && t("in the background"),
    costUsd > 0 && t("{0} today", formatCost(status)),
  ];
  return facts.filter(Boolean).join(" · ");
}
