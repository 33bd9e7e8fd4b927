import { type ReactNode, useEffect, useState } from "react";
import type { BoardMode, Output } from "../src/api/board";
import { Banner, Button } from "./controls";
import { call, command, onMessage, request } from "./editor";
import { Home } from "./home";
import { useKept, useQuery } from "./live";
import { NeedBanner } from "./need";
import { TicketPage } from "./ticket-page";

export function App(): ReactNode {
  const [shown, setShown] = useState<{ mode: BoardMode; visit: number }>();
  const [page, setPage] = useKept<{ ticket: string; mode: BoardMode } | null>("page", null);
  useEffect(() => {
    let mode: BoardMode = "none";
    const stop = onMessage((message) => {
      if (message.kind === "show") setPage({ ticket: message.ticket, mode });
      if (message.kind !== "mode") return;
      mode = message.mode;
      setShown((before) => ({ mode: message.mode, visit: (before?.visit ?? 0) + 1 }));
    });
    void request({ kind: "ready" });
    return stop;
  }, [setPage]);

  if (!shown) return null;
  const { mode, visit } = shown;
  if (mode === "none") {
    return (
      <div className="inset stack">
        <p>Superagent works on a git repository. Open one, or watch it work in a scratch repository.</p>
        <Button look="primary" onClick={() => command("openFolder")}>
          Open Folder
        </Button>
        <Button onClick={() => command("takeTour")}>Take the Tour</Button>
      </div>
    );
  }
  const open = (ticket: string | undefined): void => setPage(ticket ? { ticket, mode } : null);
  // Each visit is to another store, so nothing that was loaded may stay.
  return <Work key={visit} mode={mode} ticket={page?.mode === mode ? page.ticket : undefined} open={open} />;
}

function Work({
  mode,
  ticket,
  open,
}: {
  mode: BoardMode;
  ticket?: string;
  open: (ticket: string | undefined) => void;
}): ReactNode {
  const { value: status, error } = useQuery("status", {});
  const endTour = (): Promise<unknown> => {
    open(undefined);
    return command("endTour");
  };
  return (
    <main>
      {mode === "tour" && (
        <Banner tone="info" actions={<Button onClick={endTour}>End the Tour</Button>}>
          This is a tour in a scratch repository. The model's replies are recorded; routing, tools, git and the store
          are real.
        </Banner>
      )}
      {error && <Banner tone="error">{error}</Banner>}
      {status && <Troubles status={status} />}
      {status &&
        (ticket ? (
          <TicketPage key={ticket} id={ticket} needs={status.needs} back={() => open(undefined)} />
        ) : (
          <Home status={status} open={open} />
        ))}
    </main>
  );
}

function Troubles({ status: { needs, modelProblem, alerts } }: { status: Output<"status"> }): ReactNode {
  const need = needs.find(({ kind }) => kind === "model");
  const day = needs.find(({ kind, ticket }) => kind === "budget" && !ticket);
  const problem = modelProblem ?? need?.text;
  const actions = modelProblem?.includes("Set Secret") ? (
    <Button look="primary" onClick={() => command("setSecret")}>
      Set Secret
    </Button>
  ) : (
    <>
      <Button look="primary" onClick={() => command("setUpModel")}>
        Set Up Model
      </Button>
      {modelProblem ? (
        <Button onClick={() => command("takeTour")}>Take the Tour</Button>
      ) : (
        <Button onClick={() => call("retry", {})}>Try Again</Button>
      )}
    </>
  );
  return (
    <>
      {problem && (
        <Banner tone={need ? "warning" : "info"} actions={actions}>
          {problem} {need && "Your work waits until then."}
        </Banner>
      )}
      {day && <NeedBanner need={day} />}
      {alerts.map((alert) => (
        <Banner key={alert} tone="warning">
          {alert}
        </Banner>
      ))}
    </>
  );
}
