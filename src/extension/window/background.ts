import { basename } from "node:path";
import * as vscode from "vscode";
import { Standby } from "../../client/background/standby";
import { listBackgroundHosts, stopBackgroundHost } from "../../client/background/stop";
import { findConfiguredHub } from "../../client/hub";
import type { ConfigurationSource } from "../../config/configuration-source";
import { superagentHome } from "../../config/repository-paths";
import { type EditorConfiguration, saveSetting, SIGN_IN_SECRETS } from "../settings/configuration";
import { showError, showInfo } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { logError } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";
import type { WorkspaceRepository } from "./repositories";
import { watchChanges } from "./watch";

/** A window that reloads is back within this time. */
const GRACE_MS = 5000;
/** The person is asked once there is work worth keeping: this many tickets at once, or tickets for this long. */
const ASK_AT = { tickets: 3, afterMs: 60_000 };

/** What becomes of a repository's open work when its last window closes. */
type WorkAfterClosing = "continues" | "continuesWithSignIn" | "undecided" | "waits" | "needsWindow";

export function getWorkAfterClosing(source: ConfigurationSource | undefined): WorkAfterClosing {
  const choice = source?.settings["superagent.background"] ?? "off";
  if (choice === "off") return "waits";
  // Any ticket may turn to one of these models, for its review or as a fallback, and would then fail.
  if (source?.settings["superagent.model.provider"] === "vscode") return "needsWindow";
  if (choice !== "on") return "undecided";
  return Object.values(SIGN_IN_SECRETS).some((name) => source?.secrets[name]) ? "continuesWithSignIn" : "continues";
}

export function describeWorkAfterClosing(outcome: WorkAfterClosing): string {
  if (outcome === "continues") return t("When the last window closes, open work goes on in the background.");
  if (outcome === "continuesWithSignIn")
    return t(
      "When the last window closes, open work goes on in the background. VS Code's GitHub sign-in cannot be renewed there, so if it expires, GitHub waits for the next window.",
    );
  if (outcome === "needsWindow")
    return t("VS Code's language models need an open window. When the last one closes, open work waits for the next.");
  return t("When the last window closes, open work waits for the next.");
}

/** Keeps a standby process while the repository has open work and the person has agreed. Disposing hands over to it. */
export function keepWorkAfterClosing(
  { connection, folder }: WorkspaceRepository,
  configuration: EditorConfiguration,
  memory: vscode.Memento,
): vscode.Disposable {
  const { paths } = connection;
  if (connection.hub) return vscode.Disposable.from();
  const standby = new Standby(logError);
  let isDisposed = false;
  let busySince: number | undefined;
  const watcher = watchChanges(connection, async () => {
    const { hasOpenWork, running, queued } = await connection.call("status", {});
    if (isDisposed) return;
    const source = configuration.sourceFor(folder.uri);
    const outcome = getWorkAfterClosing(source);
    const translations = vscode.l10n.bundle ?? {};
    if (source && hasOpenWork && (outcome === "continues" || outcome === "continuesWithSignIn"))
      standby.prepare({ paths, source, env: process.env, translations, graceMs: GRACE_MS });
    else standby.dismiss();

    busySince = running > 0 ? (busySince ?? Date.now()) : undefined;
    const isWorthAsking = running + queued >= ASK_AT.tickets || Date.now() - (busySince ?? Infinity) >= ASK_AT.afterMs;
    const expectsHandover = hasOpenWork && source?.settings["superagent.background"] === "on";
    if ((isWorthAsking || expectsHandover) && vscode.window.state.focused) askOnce(outcome, memory).catch(showError);
  });
  // One long command changes nothing in the store, and neither does the end of the standby process.
  const timer = setInterval(() => watcher.refresh(), ASK_AT.afterMs / 4);
  const unsubscribe = configuration.onChange(() => watcher.refresh());
  return new vscode.Disposable(() => {
    isDisposed = true;
    clearInterval(timer);
    unsubscribe();
    watcher.dispose();
    if (findConfiguredHub(paths, connection.configuration())) standby.dismiss();
    else standby.handOver();
  });
}

const shownInThisWindow = new Set<WorkAfterClosing>();

/** A notification that the person has neither answered nor closed is shown again in a later window. */
async function askOnce(outcome: WorkAfterClosing, memory: vscode.Memento): Promise<void> {
  const key = `afterClosing ${outcome}`;
  if (outcome === "continues" || outcome === "waits" || shownInThisWindow.has(outcome) || memory.get(key)) return;
  shownInThisWindow.add(outcome);
  if (outcome !== "undecided") {
    showInfo(describeWorkAfterClosing(outcome));
  } else {
    const question = t(
      "Keep tickets running after you close the window? A background process would finish them, within your budgets, and notify you when one needs you.",
    );
    const yes = t("Keep Running");
    const answer = await vscode.window.showInformationMessage(question, yes, t("Only While Open"));
    if (answer) await saveSetting("superagent.background", answer === yes ? "on" : "off");
  }
  await memory.update(key, true);
}

/** This window has taken back its own repositories, so the background hosts are those of other repositories. */
export async function askToStopBackgroundHosts(): Promise<void> {
  const hosts = await listBackgroundHosts(superagentHome(process.env));
  if (hosts.length === 0) return showInfo(t("No repository has work running in the background."));
  const items = hosts.map((host) => ({
    label: sanitizeLine(basename(host.repo), 80),
    description: sanitizeLine(host.repo, 200),
    picked: true,
    host,
  }));
  const picked = await vscode.window.showQuickPick(items, { title: t("Stop Background Work"), canPickMany: true });
  if (!picked?.length) return;
  await Promise.all(picked.map(({ host }) => stopBackgroundHost(host)));
  showInfo(t("The background work has stopped. It goes on when you open its repository."));
}
