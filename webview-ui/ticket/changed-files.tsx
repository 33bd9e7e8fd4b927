import type { ReactNode } from "react";
import type { ChangedFile, Ticket } from "../../src/api/board";
import { Button, ErrorText } from "../components/controls";
import { t, words } from "../l10n";
import { askEditor } from "../transport/editor";
import { useQuery, useTicketChangeFilter } from "../transport/queries";

const MAX_FILES = 200;
/** Listing the changed files runs git, so a busy Worker's are listed only this often. */
const MIN_INTERVAL_MS = 1000;

/** A `delivered` file opens as its diff, and any other as it is now. */
export function ChangedFileList({
  ticket: { id: ticket, status },
  delivered = [],
}: {
  ticket: Ticket;
  delivered?: ChangedFile[];
}): ReactNode {
  const { value: files = [], error } = useQuery("changes", { ticket }, useTicketChangeFilter(ticket), MIN_INTERVAL_MS);
  const isAtRest = status === "done" || status === "closed";
  const row = ({ path, change }: ChangedFile): ReactNode => {
    const inResult = isAtRest ? delivered.find((file) => file.path === path) : undefined;
    const kind = inResult ? "review" : "openFile";
    return (
      <li key={path} className="line">
        <span
          className={`change ${change}`}
          role="img"
          aria-label={words.fileChange(change)}
          title={words.fileChange(change)}
        >
          {change[0]?.toUpperCase()}
        </span>
        {change === "deleted" && kind === "openFile" ? (
          <del>{path}</del>
        ) : (
          <Button look="link" onClick={() => askEditor({ kind, ticket, path })}>
            {path}
          </Button>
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
      <ul className="files">{files.slice(0, MAX_FILES).map(row)}</ul>
      {files.length > MAX_FILES && <p className="meta">{t("and {0} more", files.length - MAX_FILES)}</p>}
    </>
  );
}
