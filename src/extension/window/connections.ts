import { basename, sep } from "node:path";
import * as vscode from "vscode";
import type { BoardContext, BoardMode } from "../../api/board";
import type { ApiClient, ChangeNotice, MethodInput, MethodName, MethodOutput } from "../../api/methods";
import type { Connection } from "../../client/connection";
import { followTrigger } from "../../client/follow";
import { openTour } from "../../client/tour/tour";
import { UserError } from "../../lib/errors";
import { Listeners } from "../../lib/listeners";
import { confirmInDialog } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { getRoot, type RepositoriesDeps, WorkspaceRepositories, type WorkspaceRepository } from "./repositories";

const SELECTED_ROOT_KEY = "selectedRoot";

interface ConnectionsDeps extends RepositoriesDeps {
  /** Like `watch`, for the tour's store. */
  watchTour: (connection: Connection) => vscode.Disposable;
  storage: vscode.Memento;
}

/**
 * This window's connections: one to each of its repositories and, during a tour, one to the sample repository.
 * As an `ApiClient`, it calls the repository that the person is looking at. Work in the others goes on meanwhile.
 */
export class Connections implements ApiClient {
  private readonly changes = new Listeners<ChangeNotice>();
  readonly onChange = this.changes.add;
  private readonly contextChanges = new Listeners<void>();
  readonly onContextChange = this.contextChanges.add;
  private readonly repositories: WorkspaceRepositories;
  private tour: { connection: Connection; close(): Promise<void> } | undefined;

  constructor(private readonly deps: ConnectionsDeps) {
    this.repositories = new WorkspaceRepositories(deps, this.changes.emit);
  }

  get mode(): BoardMode {
    if (this.tour) return "tour";
    return vscode.workspace.workspaceFolders?.length ? "folder" : "none";
  }

  get tourRoot(): string | undefined {
    return this.tour?.connection.paths.checkout.root;
  }

  async getBoardContext(): Promise<BoardContext> {
    const all = this.tour ? [] : await this.repositories.all().catch(() => []);
    const repositories = await Promise.all(
      all.map(async ({ connection }) => {
        // The count of needs shows only when there are several repositories, and a hub that is down answers slowly.
        const status = all.length > 1 ? await connection.call("status", {}).catch(() => undefined) : undefined;
        const { root } = connection.paths.checkout;
        return { root, name: basename(root), needs: status?.needs ?? 0 };
      }),
    );
    const current = await this.current().catch(() => undefined);
    return { mode: this.mode, repositories, root: current?.paths.checkout.root, hub: current?.hub?.addresses.join() };
  }

  async call<N extends MethodName>(name: N, input: MethodInput<N>): Promise<MethodOutput<N>> {
    return (await this.current()).call(name, input);
  }

  async current(): Promise<Connection> {
    return this.tour?.connection ?? (await this.selectedRepository()).connection;
  }

  /** Returns the person's own repository, for a command that changes it or its settings. A tour has to end first. */
  async selectedRepository(): Promise<WorkspaceRepository> {
    await this.askToLeaveTour();
    const all = await this.repositories.all();
    const repository = all.find((open) => getRoot(open) === this.deps.storage.get(SELECTED_ROOT_KEY)) ?? all[0];
    if (!repository) throw new UserError(t("No folder is open. Open your repository, or take the tour."));
    return repository;
  }

  /** Shows the checkout at `root`, and returns its connection. Without a `root`, returns the current connection. */
  async switchTo(root: string | undefined): Promise<Connection> {
    if (root === undefined || root === this.tourRoot) return this.current();
    const repository = (await this.repositories.all()).find((open) => getRoot(open) === root);
    const name = basename(root);
    if (!repository)
      throw new UserError(
        t("This chat's folder, {0}, is not open, or its tour has ended. Open it, or start a new chat.", name),
      );
    await this.askToLeaveTour();
    await this.select(root);
    return repository.connection;
  }

  /** Returns one connection for each store that the window shows. */
  async all(): Promise<Connection[]> {
    if (this.tour) return [this.tour.connection];
    const all = (await this.repositories.all()).map(({ connection }) => connection);
    return all.filter((connection) => connection === all.find(({ paths }) => paths.store === connection.paths.store));
  }

  /** Shows the repository that contains `path`, if there is one. */
  async select(path: string): Promise<void> {
    const roots = (await this.repositories.all()).map(getRoot).sort((a, b) => b.length - a.length);
    const root = roots.find((candidate) => (path + sep).startsWith(candidate + sep));
    if (this.tour || root === undefined || root === getRoot(await this.selectedRepository())) return;
    await this.deps.storage.update(SELECTED_ROOT_KEY, root);
    this.emitContextChange();
  }

  /** Falls back to the current connection, whose next call then reports that the ticket is unknown. */
  async findByTicket(ticket: string): Promise<Connection> {
    const current = await this.current();
    for (const connection of [current, ...(await this.repositories.all()).map((open) => open.connection)]) {
      if (await connection.call("ticket", { ticket }).catch(() => undefined)) return connection;
    }
    return current;
  }

  async handleFoldersChange(): Promise<void> {
    await this.repositories.sync().finally(() => this.emitContextChange());
  }

  async handleSettingsChange(): Promise<void> {
    if (this.repositories.hasAnyHubChanged()) await this.handleFoldersChange();
    for (const { connection } of await this.repositories.all()) await connection.call("retry", {});
    this.changes.emit({});
  }

  /** Resolves when the recorded messages have been played, or the tour has been ended. */
  async takeTour(): Promise<void> {
    const tour = await openTour();
    const { connection } = tour;
    const ended = new AbortController();
    const previous = this.tour;
    const played = tour
      .play("editor", ({ id }) => followTrigger(connection, id, {}, ended.signal), ended.signal)
      .catch((error: unknown) => {
        if (!ended.signal.aborted) throw error;
      });
    connection.onChange(this.changes.emit);
    const watchers = this.deps.watchTour(connection);
    const close = (): Promise<void> => {
      watchers.dispose();
      ended.abort();
      return tour.close();
    };
    this.tour = { connection, close };
    this.emitContextChange();
    await Promise.all([previous?.close(), played]);
  }

  /** Ends the tour if the person agrees, and otherwise cancels the command that called this. */
  async askToLeaveTour(): Promise<void> {
    if (!this.tour) return;
    const detail = t("This command works on your own repository or settings, so it cannot run during the tour.");
    if (!(await confirmInDialog(t("End the tour first?"), t("End the Tour"), detail)))
      throw new vscode.CancellationError();
    await this.endTour();
  }

  async endTour(): Promise<void> {
    const { tour } = this;
    this.tour = undefined;
    this.emitContextChange();
    await tour?.close();
  }

  async close(): Promise<void> {
    await Promise.all([this.tour?.close(), this.repositories.sync([])]);
  }

  private emitContextChange(): void {
    this.contextChanges.emit();
    this.changes.emit({});
  }
}
