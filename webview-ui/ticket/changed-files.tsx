import type { ReactNode } from "react";
import type { ChangedFile, Ticket } from "../../src/api/board";
import { ErrorText, LinkButton } from "../components/controls";
import { t, words } from "../l10n";
import { askEditor } from "../transport/editor";
import { useQuery, useTicketChangeFilter } from "../transport/queries";

const MAX_FILES = 200;
/** Listing the changed files runs git, so the list is refreshed at most this often. */
const MIN_INTERVAL_MS = 1000;

interface ChangedFileListProps {
  ticket: Ticket;
  /** The files of the latest result. Each opens as a diff, while any other file opens as it is in the worktree. */
  delivered?: ChangedFile[];
}

export function ChangedFileList({ ticket: { id: ticket, status }, delivered = [] }: ChangedFileListProps): ReactNode {
  const isRelevant = useTicketChangeFilter(ticket);
  const { value: files = [], error } = useQuery("changes", { ticket }, { isRelevant, pauseMs: MIN_INTERVAL_MS });
  const isFinished = status === "done" || status === "closed";
  const renderFile = ({ path, change }: ChangedFile): ReactNode => {
    const inResult = isFinished ? delivered.find((file) => file.path === path) : undefined;
    const kind = inResult ? "review" : "openFile";
    const changeName = words.fileChange(change);
    return (
      <li key={path} className="line">
        <span className={`change ${change}`} role="img" aria-label={changeName} title={changeName}>
          {change[0]?.toUpperCase()}
        </span>
        {change === "deleted" && kind === "openFile" ? (
          <del>{path}</del>
        ) : (
          <LinkButton onClick={() => askEditor({ kind, ticket, path })}>{path}</LinkButton>
        )}
        {inResult?.renamedFrom && <span className="meta">{t("renamed from {0}", inResult.renamedFrom)}</span>}
        {status === "done" && delivered.length > 0 && !inResult && <span className="meta">{t("edited by hand")}</span>}
      </li>
    );
  };
  return (
    <>
      {files.length > 0 && <h2>{t("Changed files")}</h2>}
      <ErrorText text={error} />
      <ul className="files">{files.slice(0, MAX_FILES).map(renderFile)}</ul>
      {files.length > MAX_FILES && <p className="meta">{t("and {0} more", files.length - MAX_FILES)}</p>}
    </>
  );
}
