import * as vscode from "vscode";
import type { Connections } from "./connections";
import { watch } from "./watch";

export function showStatus(connections: Connections): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("superagent.status", vscode.StatusBarAlignment.Left);
  item.name = "Superagent";
  item.command = "superagent.board.focus";
  const show = (icon: string, words: string[], tooltip: string, warning: boolean): void => {
    item.text = `$(${icon}) Superagent${words.length > 0 ? `: ${words.join(", ")}` : ""}`;
    item.tooltip = tooltip;
    item.backgroundColor = warning ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
  };
  const alert = (message: string | undefined): void => {
    if (message) show("warning", [], message, false);
  };
  const watcher = watch(connections, { alert }, async () => {
    await vscode.commands.executeCommand("setContext", "superagent.touring", connections.mode === "tour");
    if (connections.mode === "none") return item.hide();
    const { paused, running, queued, needs, alerts } = await connections.call("status", {});
    await vscode.commands.executeCommand("setContext", "superagent.paused", paused);
    const words = [
      connections.mode === "tour" && "tour",
      paused && "paused",
      running > 0 && `${running} running`,
      queued > 0 && `${queued} queued`,
      needs.length > 0 && `${needs.length} waiting for you`,
    ].filter((word) => word !== false);
    const icon = alerts.length > 0 ? "warning" : running > 0 ? "sync~spin" : paused ? "debug-pause" : "inbox";
    show(icon, words, alerts.join("\n") || "Open the board", needs.length > 0);
  });
  return vscode.Disposable.from(item, watcher);
}
