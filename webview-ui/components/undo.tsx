import { type ReactNode, useState } from "react";
import { t, words } from "../l10n";
import { runCommand } from "../transport/editor";
import { useQuery } from "../transport/queries";
import { Button } from "./controls";

const RECENT_MS = 10 * 60_000;

/** Offers to undo the latest action on a ticket or, without a ticket, the person's latest action if it is recent. */
export function UndoBar({ ticket }: { ticket?: string }): ReactNode {
  const [openedAt] = useState(Date.now);
  const latest = useQuery("undoable", { subject: ticket }).value;
  if (!latest || (!ticket && latest.at < openedAt - RECENT_MS)) return null;
  return (
    <div className={ticket ? "summary" : "inset summary"} role="status">
      <span className="meta clamp">{words.undoableAction(latest)}</span>
      <Button look="quiet" icon="discard" onClick={() => runCommand("undo", latest.subject)}>
        {t("Undo")}
      </Button>
    </div>
  );
}
