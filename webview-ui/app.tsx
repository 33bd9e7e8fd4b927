import { type ReactNode, useEffect, useState } from "react";
import type { Output, Scene } from "../src/api/board";
import { useAbsence } from "./absence";
import { Banner, Button } from "./controls";
import { call, command, onMessage, request } from "./editor";
import { Home } from "./home";
import { Checkout, useKept, useQuery } from "./live";
import type { Open } from "./navigation";
import { NeedBanner } from "./need";
import { OverviewPage } from "./overview";
import { HubActions } from "./team";
import { TicketPage } from "./ticket-page";
import { RoutingProvider } from "./unrouted";
import { Grounds } from "./watchdog";
import { t, words } from "./words";

/** The first two have banners already, and the last harms no work. */
const TOLD_ELSEWHERE = ["channel", "provider", "self"];

interface Shown {
  ticket: string;
  root?: string;
  /** Changes each time that the form to land it is asked for. */
  landing?: number;
}

export function App(): ReactNode {
  const [scene, setScene] = useState<Scene>();
  const [page, setPage] = useKept<Shown | null>("page", null);
  useEffect(() => {
    let root: string | undefined;
    const stop = onMessage((message) => {
      if (message.kind === "show") setPage(shown(root, message.ticket, message.landing));
      if (message.kind !== "scene") return;
      root = storeOf(message.scene);
      setScene(message.scene);
    });
    void request({ kind: "ready" });
    return stop;
  }, [setPage]);

  if (!scene) return null;
  const [{ mode }, root] = [scene, storeOf(scene)];
  if (mode === "none") {
    return (
      <main className="inset stack">
        <p>{t("Superagent works on a git repository. Open one, or watch it work in a scratch repository.")}</p>
        <Button look="primary" onClick={() => command("openFolder")}>
          {t("Open Folder")}
        </Button>
        <Button onClick={() => command("takeTour")}>{t("Take the Tour")}</Button>
      </main>
    );
  }
  // Nothing that was loaded from one store may stay for another.
  if (document.documentElement.dataset.view === "overview")
    return <OverviewPage key={root} picker={<RepositoryPicker scene={scene} />} />;
  const open: Open = (ticket, landing) => setPage(shown(root, ticket, landing));
  return (
    <Checkout value={scene.root ?? ""}>
      <Work key={root} scene={scene} page={page?.root === root ? page : null} open={open} />
    </Checkout>
  );
}

function storeOf({ root, hub }: Scene): string {
  return [root, hub].join();
}

function shown(root: string | undefined, ticket: string | undefined, landing: boolean | undefined): Shown | null {
  return ticket ? { ticket, root, landing: landing ? Date.now() : undefined } : null;
}

function Work({ scene, page, open }: { scene: Scene; page: Shown | null; open: Open }): ReactNode {
  const { value: status, error } = useQuery("status", {});
  const absence = useAbsence();
  return (
    <main>
      {scene.mode === "tour" && (
        <Banner tone="info" actions={<Button onClick={() => command("endTour")}>{t("End the Tour")}</Button>}>
          {t(
            "This is a tour in a scratch repository. The model's replies are recorded; routing, tools, git and the store are real.",
          )}
        </Banner>
      )}
      {error && (
        <Banner tone="error" actions={scene.hub && <HubActions />}>
          {error}
        </Banner>
      )}
      {status && <Troubles status={status} />}
      {status && (
        <RoutingProvider status={status}>
          {page ? (
            <TicketPage key={page.ticket} id={page.ticket} landing={page.landing} open={open} />
          ) : (
            <Home status={status} absence={absence} open={open} picker={<RepositoryPicker scene={scene} />} />
          )}
        </RoutingProvider>
      )}
    </main>
  );
}

function RepositoryPicker({ scene: { repositories, root } }: { scene: Scene }): ReactNode {
  return (
    repositories.length > 1 && (
      <select
        aria-label={t("Repository")}
        value={root}
        onChange={({ target }) => void request({ kind: "select", root: target.value })}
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

function Troubles({
  status: { holdUp, modelProblem, alerts, findings, team },
}: {
  status: Output<"status">;
}): ReactNode {
  const need = holdUp?.kind === "model" ? holdUp : undefined;
  const day = holdUp?.kind === "budget" ? holdUp : undefined;
  const problem = modelProblem ?? need?.text;
  const actions = team ? (
    <Button onClick={() => call("retry", {})}>{t("Try Again")}</Button>
  ) : modelProblem?.includes("Set Secret") ? (
    <Button look="primary" onClick={() => command("setSecret")}>
      {t("Set Secret")}
    </Button>
  ) : (
    <>
      <Button look="primary" onClick={() => command("setUpModel")}>
        {t("Set Up Model")}
      </Button>
      {modelProblem ? (
        <Button onClick={() => command("takeTour")}>{t("Take the Tour")}</Button>
      ) : (
        <Button onClick={() => call("retry", {})}>{t("Try Again")}</Button>
      )}
    </>
  );
  return (
    <>
      {problem && (
        <Banner tone={need ? "warning" : "info"} actions={actions}>
          {team && <strong>{t("On the hub or a loop:")} </strong>}
          {problem.startsWith("No model is set up yet.")
            ? t("No model is set up yet. Give a DeepSeek API key, or choose another provider.")
            : problem}{" "}
          {need && t("Your work waits until then.")}
        </Banner>
      )}
      {day && <NeedBanner need={day} />}
      {findings
        .filter(({ kind }) => !TOLD_ELSEWHERE.includes(kind))
        .map((finding) => (
          <Banner key={finding.id} tone="warning">
            <strong>{words.finding(finding.kind)}</strong>
            <Grounds finding={finding} />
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
