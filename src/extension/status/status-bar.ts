import * as vscode from "vscode";
import { t } from "../ui/l10n";
import type { WindowConnections } from "../window/connections";
import { watchChanges } from "../window/watch";

/** The status bar's item and the activity bar's badge, for all of the window's repositories. */
export function registerStatusBar(connections: WindowConnections): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("superagent.status", vscode.StatusBarAlignment.Left);
  item.name = "Superagent";
  item.command = "superagent.showBoard";
  // A webview can have a badge only once it has been opened, so a tree that never shows carries it.
  const treeDataProvider = { getChildren: (): never[] => [], getTreeItem: (none: never): never => none };
  const carrier = vscode.window.createTreeView("superagent.badge", { treeDataProvider });
  const show = (icon: string, words: string[], tooltip: string, warning: boolean): void => {
    item.text = `$(${icon}) Superagent${words.length > 0 ? `: ${words.join(", ")}` : ""}`;
    item.tooltip = tooltip;
    item.backgroundColor = warning ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  };
  const alert = (message: string | undefined): void => {
    if (message) show("warning", [], message, false);
  };
  const watcher = watchChanges(connections, { alert }, async () => {
    await vscode.commands.executeCommand("setContext", "superagent.touring", connections.mode === "tour");
    if (connections.mode === "none") return item.hide();
    const statuses = await Promise.all((await connections.all()).map((connection) => connection.call("status", {})));
    const sum = (name: "running" | "queued" | "needs"): number =>
      statuses.reduce((total, status) => total + status[name], 0);
    const alerts = statuses.flatMap(({ alerts, channels }) => [
      ...alerts,
      ...channels.flatMap(({ state, detail }) => (state === "down" ? detail : [])),
    ]);
    const { paused, modelProblem, accepted } = await connections.call("status", {});
    const real = connections.mode === "folder";
    for (const [key, value] of Object.entries({
      paused,
      hasModel: real && !modelProblem,
      hasTicket: real && accepted > 0,
    }))
      await vscode.commands.executeCommand("setContext", `superagent.${key}`, value);
    const waiting = t("{0} waiting for you", sum("needs"));
    const words = [
      !real && t("tour"),
      paused && t("paused"),
      sum("running") > 0 && t("{0} running", sum("running")),
      sum("queued") > 0 && t("{0} queued", sum("queued")),
      sum("needs") > 0 && waiting,
    ].filter((word) => word !== false);
    const icon = alerts.length > 0 ? "warning" : sum("running") > 0 ? "sync~spin" : paused ? "debug-pause" : "inbox";
    show(icon, words, alerts.join("\n") || t("Open the board"), sum("needs") > 0);
    carrier.badge = { value: sum("needs"), tooltip: waiting };
  });
  return vscode.Disposable.from(item, carrier, watcher);
}
