import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { MethodOutput } from "../../api/methods";
import type { Alert } from "../../lib/loops";
import type { EditorConfiguration } from "../settings/configuration";
import { setContextKey } from "../ui/dialogs";
import { t, words } from "../ui/l10n";
import { describeWorkAfterClosing, getWorkAfterClosing } from "../window/background";
import type { Connections } from "../window/connections";
import { watchChanges } from "../window/watch";

interface StatusBarContent {
  icon: string;
  facts: string[];
  tooltip: string;
  isHighlighted?: boolean;
  opensInbox?: boolean;
}

/** Shows the status bar's item and the activity bar's badge, for all of the window's repositories. */
export function registerStatusBar(connections: Connections, configuration: EditorConfiguration): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("superagent.status", vscode.StatusBarAlignment.Left);
  item.name = "Superagent";
  // A webview can have a badge only once it has been opened, so the badge belongs to a hidden tree view.
  const treeDataProvider = { getChildren: (): never[] => [], getTreeItem: (none: never): never => none };
  const badgeView = vscode.window.createTreeView("superagent.badge", { treeDataProvider });
  let shown: StatusBarContent | undefined;
  const show = (content: StatusBarContent | undefined): void => {
    // VS Code sends the item to the window at each assignment, even if nothing has changed.
    if (isDeepStrictEqual(content, shown)) return;
    shown = content;
    if (!content) return item.hide();
    const { icon, facts, tooltip, isHighlighted, opensInbox } = content;
    item.text = `$(${icon}) Superagent${facts.length > 0 ? `: ${facts.join(", ")}` : ""}`;
    item.command = opensInbox ? "superagent.showInbox" : "superagent.showBoard";
    item.tooltip = tooltip;
    item.backgroundColor = isHighlighted ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  };
  const refresh = async (): Promise<void> => {
    await setContextKey("touring", connections.mode === "tour");
    if (connections.mode === "none") return show(undefined);
    const statuses = await Promise.all((await connections.all()).map((connection) => connection.call("status", {})));
    const sum = (key: "running" | "queued" | "needs"): number =>
      statuses.reduce((total, status) => total + status[key], 0);
    const [running, queued, needs] = [sum("running"), sum("queued"), sum("needs")];
    const alerts = statuses.flatMap((status) => [
      ...words.alerts(status, vscode.env.language),
      ...status.channels.flatMap(({ state, detail }) => (state === "down" ? detail : [])),
    ]);
    const current = await connections.call("status", {});
    const { paused, modelProblem, accepted } = current;
    const isTour = connections.mode !== "folder";
    await setContextKey("paused", paused);
    await setContextKey("hasModel", !isTour && !modelProblem);
    await setContextKey("hasTicket", !isTour && accepted > 0);
    const waiting = t("{0} waiting for you", needs);
    const facts = [
      isTour && t("tour"),
      paused && t("paused"),
      running > 0 && t("{0} running", running),
      queued > 0 && t("{0} queued", queued),
      needs > 0 && waiting,
      !current.team && current.hostKind === "command" && t("hosted by the command line"),
    ].filter((fact) => fact !== false);
    const idleIcon = paused ? "debug-pause" : "inbox";
    const workIcon = running > 0 ? "pulse" : idleIcon;
    // The board has what the alerts are about.
    const opensInbox = needs > 0 && alerts.length === 0;
    const headline = alerts.join("\n") || (opensInbox ? t("Open Inbox") : t("Open the board"));
    const tooltip = [headline, ...(isTour ? [] : describeHost(current, configuration))].join("\n");
    show({ icon: alerts.length > 0 ? "warning" : workIcon, facts, tooltip, isHighlighted: needs > 0, opensInbox });
    badgeView.badge = { value: needs, tooltip: waiting };
  };
  const alert: Alert = (tooltip) => tooltip && show({ icon: "warning", facts: [], tooltip });
  const watcher = watchChanges(connections, refresh, { alert });
  return vscode.Disposable.from(item, badgeView, watcher);
}

function describeHost({ host, hostKind, team }: MethodOutput<"status">, configuration: EditorConfiguration): string[] {
  if (team) return [t("The team's hub hosts this repository.")];
  if (host !== process.pid && hostKind !== "window") return [t("Process {0} hosts this repository.", String(host))];
  return [
    host === process.pid ? t("This window hosts this repository.") : t("Another window hosts this repository."),
    describeWorkAfterClosing(getWorkAfterClosing(configuration.sourceFor(undefined))),
  ];
}
