// What the inbox asks of the editor: to discard without a dialog, and to lead back from a diff.
import * as vscode from "vscode";
import type { Connection } from "../../client/connection";
import { discardFromCheckout } from "../../client/landing";
import { showLandingNote } from "../review/undo";
import { REVIEW_SCHEME } from "../review/uri";
import { confirmInDialog, setContextKey } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

/** Undo brings the ticket back, but not what other tickets have done meanwhile, so only then is the person asked. */
export async function discardUnlessNeeded(connection: Connection, ticket: string): Promise<boolean> {
  const { id, title } = await connection.call("ticket", { ticket });
  const building = await connection.call("dependents", { ticket });
  const waiting = (await connection.call("openTickets", {})).filter(({ after, awaiting }) => awaiting && after === id);
  const effects = [
    ...building.map(({ title }) =>
      t('"{0}" builds on this ticket, and will have to be checked again without it.', sanitizeLine(title, 80)),
    ),
    ...waiting.map(({ title }) =>
      t('"{0}" waits for this ticket, and will start without it.', sanitizeLine(title, 80)),
    ),
  ];
  const question = t('Discard "{0}"?', sanitizeLine(title, 80));
  if (effects.length > 0 && !(await confirmInDialog(question, t("Discard"), effects.join(" ")))) return false;
  await discardFromCheckout(connection, id, showLandingNote, new AbortController().signal);
  return true;
}

/** Keeps the context key that says whether the active tab is a result's diff. */
export class OpenedDiff implements vscode.Disposable {
  /** VS Code has no stable type for a diff of several files, and adds their count to its title once they have loaded. */
  private title: string | undefined;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.window.tabGroups.onDidChangeTabs(() => this.updateContext()),
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.updateContext()),
  );

  /** Call this before a diff of several files opens, so that Escape works as soon as it shows. */
  expect(title: string): void {
    this.title = title;
  }

  async closeIfActive(): Promise<void> {
    const tab = this.findIfActive();
    if (tab) await vscode.window.tabGroups.close(tab, true);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private findIfActive(): vscode.Tab | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && this.isDiff(tab) ? tab : undefined;
  }

  private isDiff({ input, label }: vscode.Tab): boolean {
    if (input instanceof vscode.TabInputText) return input.uri.scheme === REVIEW_SCHEME;
    if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === REVIEW_SCHEME;
    return this.title !== undefined && label.startsWith(this.title);
  }

  private updateContext(): Promise<void> {
    return setContextKey("diffIsActive", this.findIfActive() !== undefined);
  }
}
