import { type ReactNode, useEffect, useState } from "react";
import type { BoardContext, MethodOutput } from "../src/api/board";
import { Banner, Button } from "./components/controls";
import { NeedBanner } from "./components/need";
import { RoutingProvider } from "./composer/unrouted";
import { useAbsence } from "./home/absence";
import { HomePage } from "./home/home-page";
import { HubActions } from "./home/team";
import { FindingEvidence } from "./knowledge/watchdog";
import { t, words } from "./l10n";
import type { OpenTicket } from "./navigation";
import { OverviewPage } from "./overview/overview-page";
import { TicketPage } from "./ticket/ticket-page";
import { askEditor, callApi, onEditorMessage, runCommand } from "./transport/editor";
import { CheckoutContext, useQuery, useSavedState } from "./transport/queries";

/** The first two have banners already, and the last harms no work. */
const FINDINGS_WITHOUT_BANNER = ["channel", "provider", "self"];

interface OpenedTicket {
  ticket: string;
  root?: string;
  /** Changes each time that the form to land it is asked for. */
  landing?: number;
}

export function App(): ReactNode {
  const [scene, setScene] = useState<BoardContext>();
  const [page, setPage] = useSavedState<OpenedTicket | null>("page", null);
  useEffect(() => {
    let root: string | undefined;
    const stop = onEditorMessage((message) => {
      if (message.kind === "show") setPage(toOpenedTicket(root, message.ticket, message.landing));
      if (message.kind !== "scene") return;
      root = getStoreKey(message.scene);
      setScene(message.scene);
    });
    void askEditor({ kind: "ready" });
    return stop;
  }, [setPage]);

  if (!scene) return null;
  const [{ mode }, root] = [scene, getStoreKey(scene)];
  if (mode === "none") {
    return (
      <main className="inset stack">
        <p>
          {t(
            "Superagent works on a git repository. Open one, or take the tour to watch it work in a sample repository.",
          )}
        </p>
        <Button look="primary" onClick={() => runCommand("openFolder")}>
          {t("Open Folder")}
        </Button>
        <Button onClick={() => runCommand("takeTour")}>{t("Take the Tour")}</Button>
      </main>
    );
  }
  // Nothing that was loaded from one store may stay for another.
  if (document.documentElement.dataset.view === "overview")
    return <OverviewPage key={root} picker={<RepositoryPicker scene={scene} />} />;
  const open: OpenTicket = (ticket, landing) => setPage(toOpenedTicket(root, ticket, landing));
  return (
    <CheckoutContext value={scene.root ?? ""}>
      <BoardPage key={root} scene={scene} page={page?.root === root ? page : null} open={open} />
    </CheckoutContext>
  );
}

function getStoreKey({ root, hub }: BoardContext): string {
  return [root, hub].join();
}

function toOpenedTicket(
  root: string | undefined,
  ticket: string | undefined,
  landing: boolean | undefined,
): OpenedTicket | null {
  return ticket ? { ticket, root, landing: landing ? Date.now() : undefined } : null;
}

function BoardPage({
  scene,
  page,
  open,
}: {
  scene: BoardContext;
  page: OpenedTicket | null;
  open: OpenTicket;
}): ReactNode {
  const { value: status, error } = useQuery("status", {});
  const absence = useAbsence();
  return (
    <main>
      {scene.mode === "tour" && (
        <Banner tone="info" actions={<Button onClick={() => runCommand("endTour")}>{t("End the Tour")}</Button>}>
          {t(
            "This is a tour in a sample repository. The model's replies are recorded; everything else is really running.",
          )}
        </Banner>
      )}
      {error && (
        <Banner tone="error" actions={scene.hub && <HubActions />}>
          {error}
        </Banner>
      )}
      {status && <ProblemBanners status={status} />}
      {status && (
        <RoutingProvider status={status}>
          {page ? (
            <TicketPage key={page.ticket} id={page.ticket} landing={page.landing} open={open} />
          ) : (
            <HomePage status={status} absence={absence} open={open} picker={<RepositoryPicker scene={scene} />} />
          )}
        </RoutingProvider>
      )}
    </main>
  );
}

function RepositoryPicker({ scene: { repositories, root } }: { scene: BoardContext }): ReactNode {
  return (
    repositories.length > 1 && (
      <select
        aria-label={t("Repository")}
        value={root}
        onChange={({ target }) => void askEditor({ kind: "select", root: target.value })}
      >
        {repositories.map((one) => (
          <option key={one.root} value={one.root}>
            {one.needs > 0 ? `${one.name} (${one.needs})` : one.name}
          </option>
        ))}
      </select>
    )
  );
}

function ProblemBanners({
  status: { holdUp, modelProblem, alerts, findings, team },
}: {
  status: MethodOutput<"status">;
}): ReactNode {
  const need = holdUp?.kind === "model" ? holdUp : undefined;
  const day = holdUp?.kind === "budget" ? holdUp : undefined;
  const problem = modelProblem ?? need?.text;
  const actions = team ? (
    <Button onClick={() => callApi("retry", {})}>{t("Try Again")}</Button>
  ) : modelProblem?.includes("Set Secret") ? (
    <Button look="primary" onClick={() => runCommand("setSecret")}>
      {t("Set Secret")}
    </Button>
  ) : (
    <>
      <Button look="primary" onClick={() => runCommand("setUpModel")}>
        {t("Set Up Model")}
      </Button>
      {modelProblem ? (
        <Button onClick={() => runCommand("takeTour")}>{t("Take the Tour")}</Button>
      ) : (
        <Button onClick={() => callApi("retry", {})}>{t("Try Again")}</Button>
      )}
    </>
  );
  return (
    <>
      {problem && (
        <Banner tone={need ? "warning" : "info"} actions={actions}>
          {team && <strong>{t("Problem on the hub or on one of its loops:")} </strong>}
          {problem.startsWith("No model is set up yet.")
            ? t("No model is set up yet. Give a DeepSeek API key, or choose another provider.")
            : problem}{" "}
          {need && t("Your work waits until this is fixed.")}
        </Banner>
      )}
      {day && <NeedBanner need={day} />}
      {findings
        .filter(({ kind }) => !FINDINGS_WITHOUT_BANNER.includes(kind))
        .map((finding) => (
          <Banner key={finding.id} tone="warning">
            <strong>{words.finding(finding.kind)}</strong>
            <FindingEvidence finding={finding} />
          </Banner>
        ))}
      {alerts.map((alert) => (
        <Banner key={alert} tone="warning">
          {alert}
        </Banner>
      ))}
    </>
  );
}
