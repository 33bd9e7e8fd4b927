import { type ReactNode, useState } from "react";
import { Button } from "./controls";
import { command } from "./editor";
import { useQuery } from "./live";
import { t, words } from "./words";

const RECENT_MS = 10 * 60_000;

/** The latest action on a ticket. With no ticket, the person's own latest, if that is recent. */
export function Undo({ ticket }: { ticket?: string }): ReactNode {
  const [openedAt] = useState(Date.now);
  const latest = useQuery("undoable", { subject: ticket }).value;
  if (!latest || (!ticket && latest.at < openedAt - RECENT_MS)) return null;
  return (
    <div className={ticket ? "summary" : "inset summary"} role="status">
      <span className="meta clamp">{words.action(latest)}</span>
      <Button look="quiet" icon="discard" onClick={() => command("undo", latest.subject)}>
        {t("Undo")}
      </Button>
    </div>
  );
}
