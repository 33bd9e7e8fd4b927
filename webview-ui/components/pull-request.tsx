import type { ReactNode } from "react";
import type { Ticket } from "../../src/api/board";
import { t } from "../l10n";
import { runCommand } from "../transport/editor";
import { useQuery } from "../transport/queries";
import { Banner, Button, Icon } from "./controls";

export function PullRequestLink({ pull: { url, number } }: { pull: { url: string; number: number } }): ReactNode {
  return <a href={/^https?:/.test(url) ? url : undefined}>{t("Pull request {0}", number)}</a>;
}

/** Shows a ticket's pull request and any problem with it, or offers to create one. */
export function PullRequestStatus({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, status, changedFiles, branch, publishing, closure } = ticket;
  const hasForge = useQuery("status", {}).value?.channels.some(({ channel }) => channel.startsWith("git"));
  const { pull, problem, pushed, tried } = publishing ?? {};
  const afterPush = pull
    ? t("The pull request cannot be read just now. Superagent keeps trying.")
    : t("The result is pushed, but has no pull request yet. Superagent keeps trying.");
  const failedStep =
    pushed === tried ? afterPush : t("The latest result has not been pushed. Superagent keeps trying.");
  return (
    <>
      {pull && (
        <p className="line">
          <Icon name="git-pull-request" /> <PullRequestLink pull={pull} />
        </p>
      )}
      {problem && !closure && <Banner tone="warning">{`${failedStep} ${problem}`}</Banner>}
      {!publishing && hasForge && status === "done" && changedFiles > 0 && branch && (
        <div className="actions">
          <Button icon="git-pull-request-create" onClick={() => runCommand("createPullRequest", id)}>
            {t("Create Pull Request")}
          </Button>
        </div>
      )}
    </>
  );
}
