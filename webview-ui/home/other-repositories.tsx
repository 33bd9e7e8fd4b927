import { type ReactNode, useEffect, useState } from "react";
import type { RepositoryStatus } from "../../src/api/board";
import { describeRepositoryWork } from "../../src/client/text/wording";
import { Icon, Meta } from "../components/controls";
import { t } from "../l10n";
import { askEditor, runCommand } from "../transport/editor";

const POLL_MS = 2000;

/** The machine's other repositories in which something runs or waits. With none, this shows nothing. */
export function OtherRepositories(): ReactNode {
  const others = useOtherRepositories();
  if (others.length === 0) return null;
  return (
    <section className="other-repositories" aria-label={t("Other repositories")}>
      <h2>{t("Other repositories")}</h2>
      <ul>
        {others.map((status) => (
          <li key={status.repository}>
            <RepositoryRow status={status} />
          </li>
        ))}
      </ul>
    </section>
  );
}

function RepositoryRow({ status }: { status: RepositoryStatus }): ReactNode {
  const { repository, workspace, name, needs, titles } = status;
  return (
    <button
      type="button"
      className="row"
      title={t("Open {0} in its own window", workspace)}
      onClick={() => void runCommand("openRepository", repository)}
    >
      <span className={`status ${needs > 0 ? "waiting" : ""}`}>
        <Icon name="repo" />
      </span>
      <span className="body">
        <span>
          <strong>{name}</strong>{" "}
          {needs > 0 && (
            <span className="badge">
              <Icon name="bell" label={t("Needs you")} /> {needs}
            </span>
          )}
        </span>
        {titles.length > 0 && <span className="clamp">{titles.join(" · ")}</span>}
        <Meta>{describeRepositoryWork(status, t)}</Meta>
      </span>
    </button>
  );
}

/** Polls, because other repositories cause no change notice. VS Code discards a hidden board, which ends the polling. */
function useOtherRepositories(): RepositoryStatus[] {
  const [others, setOthers] = useState<RepositoryStatus[]>([]);
  useEffect(() => {
    const refresh = (): void => {
      askEditor({ kind: "listOtherRepositories" }).then(
        (answer) => setOthers(answer as RepositoryStatus[]),
        () => setOthers([]),
      );
    };
    refresh();
    const timer = setInterval(refresh, POLL_MS);
    return () => clearInterval(timer);
  }, []);
  return others;
}
