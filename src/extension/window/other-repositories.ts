import * as vscode from "vscode";
import { readMachineStatus } from "../../client/all-repositories";
import { describeRepositoryWork } from "../../client/text/repository-status";
import { superagentHome } from "../../config/repository-paths";
import type { RepositoryStatus } from "../../domain/repository-summary";
import { UserError } from "../../lib/errors";
import { showInfo } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";
import type { Connections } from "./connections";

/** Lists the machine's repositories that this window does not show. */
export async function listOtherRepositories(connections: Connections): Promise<RepositoryStatus[]> {
  const stores = (await connections.all().catch(() => [])).map(({ paths }) => paths.store);
  return (await readMachineStatus(superagentHome(process.env), stores)).repositories;
}

/** Opens the repository at `path`, or one that the person picks. VS Code focuses a window that already shows it. */
export async function openOtherRepository(connections: Connections, path: string | undefined): Promise<void> {
  const others = await listOtherRepositories(connections);
  const chosen =
    path === undefined ? await pickRepository(others) : others.find(({ repository }) => repository === path);
  if (chosen)
    await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(chosen.workspace), {
      forceNewWindow: true,
    });
  else if (path !== undefined) throw new UserError(t("Superagent knows no other repository at {0}.", path));
}

async function pickRepository(others: RepositoryStatus[]): Promise<RepositoryStatus | undefined> {
  if (others.length === 0) {
    showInfo(t("No other repository on this machine has used Superagent."));
    return undefined;
  }
  const items = others.map((status) => ({
    label: sanitizeLine(status.name, 80),
    description: [status.needs > 0 && `$(bell) ${status.needs}`, describeRepositoryWork(status, t)]
      .filter(Boolean)
      .join(" · "),
    detail: sanitizeLine(status.workspace, 200),
    status,
  }));
  return (await vscode.window.showQuickPick(items, { title: t("Open Another Repository"), matchOnDetail: true }))
    ?.status;
}
