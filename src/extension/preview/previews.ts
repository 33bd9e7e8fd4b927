import { join } from "node:path";
import * as vscode from "vscode";
import { endPreviews, type ListedPreview, listPreviews, PREVIEWS_FOLDER } from "../../adapters/site/preview-files";
import type { Connection } from "../../client/connection";
import {
  findPreviewSubject,
  type OpenPreview,
  PREVIEW_IDLE_MINUTES,
  type PreviewSubject,
  runPreview,
} from "../../client/preview";
import { shortId } from "../../domain/tickets/ticket";
import { withCheckProgress } from "../setup/check-progress";
import { showError, showInfo, showInStatusBar } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { logError } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";
import { openInBrowser } from "./open-in-browser";

interface OwnPreview {
  commit: string;
  /** Is absent while the site starts. */
  open?: OpenPreview;
}

/** Runs this window's previews, and shows in the status bar how many its repositories have, from any process. */
export class Previews implements vscode.Disposable {
  private readonly own = new Map<string, OwnPreview>();
  private readonly connections = new Set<Connection>();
  private readonly disposed = new AbortController();
  private readonly item = vscode.window.createStatusBarItem("superagent.previews", vscode.StatusBarAlignment.Left);

  constructor() {
    this.item.name = t("Superagent Previews");
    this.item.tooltip = t("Show Previews");
    this.item.command = "superagent.showPreviews";
  }

  watch(connection: Connection): vscode.Disposable {
    const pattern = new vscode.RelativePattern(vscode.Uri.file(join(connection.paths.store, PREVIEWS_FOLDER)), "*");
    const watcher = vscode.workspace.createFileSystemWatcher(pattern, false, true);
    watcher.onDidCreate(this.refresh);
    watcher.onDidDelete(this.refresh);
    this.connections.add(connection);
    this.refresh();
    return vscode.Disposable.from(watcher, { dispose: () => this.connections.delete(connection) });
  }

  /** Opens the ticket's preview, and first starts it unless this window has one of the latest result. */
  async open(connection: Connection, ticket: string): Promise<void> {
    const subject = await findPreviewSubject(connection, ticket);
    const title = sanitizeLine(subject.ticket.title, 80);
    const running = this.own.get(ticket);
    const preview = running?.commit === subject.commit ? running.open : await this.start(connection, subject, title);
    if (preview) openInBrowser(preview, title).catch(showError);
  }

  async pick(): Promise<void> {
    const endButton = { iconPath: new vscode.ThemeIcon("debug-stop"), tooltip: t("End Preview") };
    const picked = await this.pickPreview(t("Show Previews"), endButton);
    if (picked) await this.open(picked.connection, picked.ticket);
  }

  async pickAndEnd(): Promise<void> {
    const picked = await this.pickPreview(t("End Preview"));
    if (picked) await this.end(picked);
  }

  dispose(): void {
    this.disposed.abort();
    this.item.dispose();
  }

  private readonly refresh = (): void =>
    void this.list().then(({ length }) => {
      this.item.text = `$(open-preview) ${length === 1 ? t("1 preview") : t("{0} previews", length)}`;
      if (length > 0) this.item.show();
      else this.item.hide();
    }, logError);

  private async list(): Promise<RepositoryPreview[]> {
    const lists = [...this.connections].map(async (connection) =>
      (await listPreviews(connection.paths.store)).map((preview) => ({ ...preview, connection })),
    );
    return (await Promise.all(lists)).flat();
  }

  private async end({ connection, ticket }: RepositoryPreview): Promise<void> {
    this.own.delete(ticket);
    await endPreviews(connection.paths.store, ticket);
    this.refresh();
  }

  /** Resolves when the site answers, or with nothing if the preview ends before that. */
  private start(connection: Connection, subject: PreviewSubject, title: string): Promise<OpenPreview | undefined> {
    const { ticket, commit } = subject;
    const own: OwnPreview = { commit };
    this.own.set(ticket.id, own);
    const progress = { location: vscode.ProgressLocation.Notification, title: t('Starting the site of "{0}"', title) };
    return withCheckProgress(connection, progress, (options) => {
      const signal = AbortSignal.any([options.signal, this.disposed.signal]);
      return new Promise<OpenPreview | undefined>((resolve) => {
        const onReady = (preview: OpenPreview): void => {
          this.refresh();
          resolve((own.open = preview));
        };
        const idleText = t('The preview of "{0}" has ended after {1} idle minutes.', title, PREVIEW_IDLE_MINUTES);
        void runPreview(subject, { ...options, signal, onReady, hub: connection.hub && connection })
          .then((end) => end === "idle" && showInStatusBar(idleText), showError)
          .finally(() => {
            if (this.own.get(ticket.id) === own) this.own.delete(ticket.id);
            this.refresh();
            resolve(undefined);
          });
      });
    });
  }

  private async pickPreview(
    title: string,
    endButton?: vscode.QuickInputButton,
  ): Promise<RepositoryPreview | undefined> {
    this.refresh();
    const items = (await this.list()).map(async (preview) => ({
      preview,
      label: sanitizeLine((await preview.connection.call("ticket", { ticket: preview.ticket })).title, 80),
      description: `${shortId(preview.ticket)} · ${preview.url ?? t("starting")}`,
      buttons: endButton && [endButton],
    }));
    if (items.length === 0) {
      showInfo(t("No preview is running."));
      return undefined;
    }
    const picker = vscode.window.createQuickPick<Awaited<(typeof items)[number]>>();
    Object.assign(picker, { title, items: await Promise.all(items) });
    return new Promise<RepositoryPreview | undefined>((resolve) => {
      picker.onDidAccept(() => resolve(picker.selectedItems[0]?.preview));
      picker.onDidTriggerItemButton(({ item }) => resolve(this.end(item.preview).then(() => undefined)));
      picker.onDidHide(() => resolve(undefined));
      picker.show();
    }).finally(() => picker.dispose());
  }
}

type RepositoryPreview = ListedPreview & { connection: Connection };
