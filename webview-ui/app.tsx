import { type ReactNode, useEffect, useState } from "react";
import type { BoardContext, BoardTarget, MethodOutput } from "../src/api/board";
import { classifyModelProblem } from "../src/client/text/wording";
import { Banner, Button, PrimaryButton, Select } from "./components/controls";
import { NeedBanner } from "./components/need";
import { NavigateContext } from "./components/ticket-link";
import { RoutingProvider } from "./composer/unrouted";
import { useAbsence } from "./home/absence";
import { HomePage } from "./home/home-page";
import { OtherRepositories } from "./home/other-repositories";
import { HubActions } from "./home/team";
import { InboxPage } from "./inbox/inbox-page";
import { FindingEvidence } from "./knowledge/watchdog";
import { locale, t, words } from "./l10n";
import { OverviewPage } from "./overview/overview-page";
import { TicketPage } from "./ticket/ticket-page";
import { askEditor, callApi, onEditorMessage, runCommand } from "./transport/editor";
import { useQuery } from "./transport/queries";
import { CheckoutContext, useSavedState } from "./transport/saved-state";

/** Channel and provider problems have banners of their own, and a problem of the Watchdog itself holds up no work. */
const FINDINGS_WITHOUT_BANNER = ["channel", "provider", "self"];

/** A ticket's page or the inbox. VS Code saves this as the webview's state, so its fields keep their names. */
interface OpenedPage {
  ticket?: string;
  inbox?: { item?: string; openedAt: number };
  /** The key of the page's store. */
  root?: string;
  /** When the merge form was last asked for. A new time resets the form. */
  landing?: number;
}

export function App(): ReactNode {
  const [context, setContext] = useState<BoardContext>();
  const [page, setPage] = useSavedState<OpenedPage | null>("page", null);
  useEffect(() => {
    let storeKey: string | undefined;
    const unsubscribe = onEditorMessage((message) => {
      if (message.kind === "show") setPage(toOpenedPage(storeKey, message.target));
      if (message.kind !== "context") return;
      storeKey = getStoreKey(message.context);
      setContext(message.context);
    });
    void askEditor({ kind: "ready" });
    return unsubscribe;
  }, [setPage]);

  if (!context) return null;
  if (context.mode === "none") {
    return (
      <main className="inset stack">
        <p>{t("Superagent works on a git repository. Open one, or take the tour of a sample repository.")}</p>
        <PrimaryButton onClick={() => runCommand("openFolder")}>{t("Open Folder")}</PrimaryButton>
        <Button onClick={() => runCommand("takeTour")}>{t("Take the Tour")}</Button>
        <OtherRepositories />
      </main>
    );
  }
  // As a React key, this drops everything that was loaded from one store when another is shown.
  const storeKey = getStoreKey(context);
  if (document.documentElement.dataset.view === "overview")
    return <OverviewPage key={storeKey} picker={<RepositoryPicker context={context} />} />;
  return (
    <CheckoutContext value={context.root ?? ""}>
      <NavigateContext value={(target) => setPage(toOpenedPage(storeKey, target))}>
        <BoardPage key={storeKey} context={context} page={page?.root === storeKey ? page : null} />
      </NavigateContext>
    </CheckoutContext>
  );
}

function getStoreKey({ root, hub }: BoardContext): string {
  return [root, hub].join();
}

function toOpenedPage(root: string | undefined, { ticket, landing, inbox }: BoardTarget): OpenedPage | null {
  if (inbox) return { root, inbox: { ...inbox, openedAt: Date.now() } };
  return ticket ? { ticket, root, landing: landing ? Date.now() : undefined } : null;
}

function BoardPage({ context, page }: { context: BoardContext; page: OpenedPage | null }): ReactNode {
  const { value: status, error } = useQuery("status", {});
  const absence = useAbsence();
  return (
    <main>
      {context.mode === "tour" && (
        <Banner tone="info" actions={<Button onClick={() => runCommand("endTour")}>{t("End the Tour")}</Button>}>
          {t("This is a tour in a sample repository. The model's replies are recorded; everything else is real.")}
        </Banner>
      )}
      {error && (
        <Banner tone="error" actions={context.hub && <HubActions />}>
          {error}
        </Banner>
      )}
      {status && (
        <RoutingProvider status={status}>
          <ProblemBanners status={status} />
          {page?.ticket && <TicketPage key={page.ticket} id={page.ticket} landing={page.landing} />}
          {page?.inbox && <InboxPage {...page.inbox} />}
          {!page && <HomePage status={status} absence={absence} picker={<RepositoryPicker context={context} />} />}
        </RoutingProvider>
      )}
    </main>
  );
}

function RepositoryPicker({ context: { repositories, root } }: { context: BoardContext }): ReactNode {
  if (repositories.length < 2) return null;
  const options = repositories.map(({ root, name, needs }) => [root, needs > 0 ? `${name} (${needs})` : name] as const);
  const select = (root: string): void => void askEditor({ kind: "selectRepository", root });
  return <Select label={t("Repository")} value={root ?? ""} options={options} onChange={select} />;
}

function ModelProblemActions({ team, modelProblem }: MethodOutput<"status">): ReactNode {
  const retry = <Button onClick={() => callApi("retry", {})}>{t("Try Again")}</Button>;
  if (team) return retry;
  const lacksSecret = classifyModelProblem(modelProblem ?? "") === "missingSecret";
  const tour = <Button onClick={() => runCommand("takeTour")}>{t("Take the Tour")}</Button>;
  return (
    <>
      <PrimaryButton onClick={() => runCommand(lacksSecret ? "setSecret" : "setUpModel")}>
        {lacksSecret ? t("Set Secret") : t("Set Up Model")}
      </PrimaryButton>
      {!lacksSecret && (modelProblem ? tour : retry)}
    </>
  );
}

function ProblemBanners({ status }: { status: MethodOutput<"status"> }): ReactNode {
  const { holdUp, modelProblem, findings, team, heldForReading = 0 } = status;
  const need = holdUp?.kind === "model" ? holdUp : undefined;
  const problem = modelProblem ?? need?.text;
  return (
    <>
      {problem && (
        <Banner tone={need ? "warning" : "info"} actions={<ModelProblemActions {...status} />}>
          {team && <strong>{t("Problem on the hub or on one of its loops:")} </strong>}
          {classifyModelProblem(problem) === "noModel"
            ? t("No model is set up yet. Choose a provider, and give its key.")
            : problem}{" "}
          {need && t("Your work waits until this is fixed.")}
        </Banner>
      )}
      {holdUp?.kind === "budget" && <NeedBanner need={holdUp} />}
      {heldForReading > 0 && (
        <Banner tone="info">
          {t(
            "Unread results have reached their limit. New tickets that wait until you settle some: {0}",
            heldForReading,
          )}
        </Banner>
      )}
      {findings
        .filter(({ kind }) => !FINDINGS_WITHOUT_BANNER.includes(kind))
        .map((finding) => (
          <Banner key={finding.id} tone="warning">
            <strong>{words.finding(finding.kind)}</strong>
            <FindingEvidence finding={finding} />
          </Banner>
        ))}
      {words.alerts(status, locale).map((alert) => (
        <Banner key={alert} tone="warning">
          {alert}
        </Banner>
      ))}
    </>
  );
}
