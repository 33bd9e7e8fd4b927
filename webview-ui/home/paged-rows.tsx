import type { ReactNode } from "react";
import { LinkButton } from "../components/controls";
import { t } from "../l10n";

interface PagedRowsProps {
  /** Undefined until the first page has loaded. */
  children?: ReactNode[];
  showOlder?: () => Promise<void>;
  emptyText: string;
}

export function PagedRows({ children: rows, showOlder, emptyText }: PagedRowsProps): ReactNode {
  if (!rows) return null;
  if (rows.length === 0 && !showOlder) return <p className="empty">{emptyText}</p>;
  return (
    <>
      <ul className="rows">{rows}</ul>
      {showOlder && (
        <p className="empty">
          <LinkButton onClick={showOlder}>{t("Show older")}</LinkButton>
        </p>
      )}
    </>
  );
}
