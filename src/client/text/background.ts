import type { Translate } from "./translate";

export function describeBackgroundFailure(reason: string, t: Translate): string {
  return t("The background work has stopped, and goes on when you open the repository in VS Code. {0}", reason);
}

export function describeWaitingNeeds(repository: string, count: number, t: Translate): string {
  return t(
    "New in the inbox of {0}: {1}. To answer, open the repository in VS Code, or run `superagent needs` there.",
    repository,
    count,
  );
}
