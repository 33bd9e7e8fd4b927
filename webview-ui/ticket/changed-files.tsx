import type { ReactNode } from "react";
import type { ChangedFile, Ticket } from "../../src/api/board";
import { ErrorText, LinkButton } from "../components/controls";
import { ChangeLetter } from "../components/result-files";
import { t } from "../l10n";
import { askEditor } from "../transport/editor";
import { useQuery, useTicketChangeFilter } from "../transport/queries";

const MAX_FILES = 200;
/** Listing the changed files runs git, so the list is refreshed at most this often. */
const MIN_INTERVAL_MS = 1000;

interface ChangedFileListProps {
  ticket: Ticket;
  /** The files of the latest result. */
  delivered?: ChangedFile[];
}

/** Lists the worktree's changed files. Once the Worker has finished, it lists only those that the result lacks. */
export function ChangedFileList({ ticket: { id: ticket, status }, delivered = [] }: ChangedFileListProps): ReactNode {
  const isRelevant = useTicketChangeFilter(ticket);
  const { value: all = [], error } = useQuery("changes", { ticket }, { isRelevant, pauseMs: MIN_INTERVAL_MS });
  const isFinished = status === "done" || status === "closed";
  const deliveredPaths = new Set(delivered.map(({ path }) => path));
  const files = isFinished ? all.filter(({ path }) => !deliveredPaths.has(path)) : all;
  const renderFile = ({ path, change }: ChangedFile): ReactNode => (
    <li key={path} className="line">
      <ChangeLetter change={change} />
      {change === "deleted" ? (
        <del>{path}</del>
      ) : (
        <LinkButton onClick={() => askEditor({ kind: "openFile", ticket, path })}>{path}</LinkButton>
      )}
      {status === "done" && delivered.length > 0 && <span className="meta">{t("edited by hand")}</span>}
    </li>
  );
  return (
    <>
      {files.length > 0 && <h2>{t("Changed files")}</h2>}
      <ErrorText text={error} />
      {files.length > 0 && <ul className="files">{files.slice(0, MAX_FILES).map(renderFile)}</ul>}
      {files.length > MAX_FILES && <p className="meta">{t("and {0} more", files.length - MAX_FILES)}</p>}
    </>
  );
}
