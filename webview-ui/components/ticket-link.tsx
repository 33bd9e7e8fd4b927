import { createContext, type ReactNode, useContext } from "react";
import type { BoardTarget } from "../../src/api/board";
import { formatTicketId } from "../format";
import { LinkButton } from "./controls";

/** Provides the function that opens another page of the board. */
export const NavigateContext = createContext<(target: BoardTarget) => void>(() => undefined);

/** Opens a ticket's page. Without children, the link shows the ticket's short id. */
export function TicketLink({ ticket, children }: { ticket: string; children?: ReactNode }): ReactNode {
  const navigate = useContext(NavigateContext);
  return (
    <LinkButton onClick={() => navigate({ ticket })}>{children ?? <code>{formatTicketId(ticket)}</code>}</LinkButton>
  );
}
