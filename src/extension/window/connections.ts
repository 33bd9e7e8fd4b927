import { basename, sep } from "node:path";
import * as vscode from "vscode";
import type { BoardContext, BoardMode } from "../../api/board";
import type { ApiClient, ChangeNotice, MethodInput, MethodName, MethodOutput } from "../../api/methods";
import type { Connection } from "../../client/connection";
import { followTrigger } from "../../client/follow";
import { openTour } from "../../client/tour/tour";
import { UserError } from "../../lib/errors";
import { Listeners } from "../../lib/listeners";
import { t } from "../ui/l10n";
import { WorkspaceRepositories, type WorkspaceRepositoriesDeps, type WorkspaceRepository } from "./repositories";

const SELECTED_ROOT_KEY = "selectedRoot";

const getRoot = ({ connection }: WorkspaceRepository): string => connection.paths.checkout.root;

/**
 * This window's connections: to its repositories and, during a tour, to the scratch one.
 * As a client it stands for the one that the person is looking at. The others' work goes on meanwhile.
 */
export class WindowConnections implements ApiClient {
  private readonly changes = new Listeners<ChangeNotice>();
  readonly onChange = this.changes.add;
  private readonly scenes = new Listeners<void>();
  readonly onContextChange = this.scenes.add;
  private readonly repositories: WorkspaceRepositories;
  private tour: { connection: Connection; close(): Promise<void> } | undefined;

  constructor(
    private readonly parts: Omit<WorkspaceRepositoriesDeps, "onChange"> & {
      watchTour: WorkspaceRepositoriesDeps["watch"];
    },
    private readonly memory: vscode.Memento,
  ) {
    this.repositories = new WorkspaceRepositories({ ...parts, onChange: this.changes.emit });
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
      all.map(async (one) => {
        // Only a choice of several shows the count, and a hub that is down is slow to say so.
        const status = all.length > 1 ? await one.connection.call("status", {}).catch(() => undefined) : undefined;
        return { root: getRoot(one), name: basename(getRoot(one)), needs: status?.needs ?? 0 };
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

  /** The person's own repository, for a command that changes it or its settings. */
  async selectedRepository(): Promise<WorkspaceRepository> {
    await this.askToLeaveTour();
    const all = await this.repositories.all();
    const repository = all.find((one) => getRoot(one) === this.memory.get(SELECTED_ROOT_KEY)) ?? all[0];
    if (!repository) throw new UserError(t("No folder is open. Open your repository, or take the tour."));
    return repository;
  }

  /** The connection to this checkout, which the window then shows. With no checkout given, the current one. */
  async switchTo(root: string | undefined): Promise<Connection> {
    if (root === undefined || root === this.tourRoot) return this.current();
    const repository = (await this.repositories.all()).find((one) => getRoot(one) === root);
    if (!repository)
      throw new UserError(
        t(
          "This chat belongs to {0}, which is no longer open, or was a tour that has ended. Open that folder, or start a new chat.",
          basename(root),
        ),
      );
    await this.askToLeaveTour();
    await this.select(root);
    return repository.connection;
  }

  /** One for each store that shows. */
  async all(): Promise<Connection[]> {
    if (this.tour) return [this.tour.connection];
    const connections = (await this.repositories.all()).map(({ connection }) => connection);
    return connections.filter(
      ({ paths: site }, index) => connections.findIndex((one) => one.paths.store === site.store) === index,
    );
  }

  /** Turns to the repository that has this path in it, if one does. */
  async select(path: string): Promise<void> {
    const roots = (await this.repositories.all()).map(getRoot).sort((a, b) => b.length - a.length);
    const root = roots.find((one) => (path + sep).startsWith(one + sep));
    if (this.tour || root === undefined || root === getRoot(await this.selectedRepository())) return;
    await this.memory.update(SELECTED_ROOT_KEY, root);
    this.announce();
  }

  /** The connection that has this ticket. If none has, the current one, which then says so. */
  async findByTicket(ticket: string): Promise<Connection> {
    const current = await this.current();
    for (const connection of [current, ...(await this.repositories.all()).map((one) => one.connection)]) {
      if (await connection.call("ticket", { ticket }).catch(() => undefined)) return connection;
    }
    return current;
  }

  async handleFoldersChange(): Promise<void> {
    await this.repositories.sync().finally(() => this.announce());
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
    const watchers = this.parts.watchTour(connection);
    const close = (): Promise<void> => {
      watchers.dispose();
      ended.abort();
      return tour.close();
    };
    this.tour = { connection, close };
    this.announce();
    await Promise.all([previous?.close(), played]);
  }

  /** Ends the tour if the person agrees, and otherwise cancels the command that called this. */
  async askToLeaveTour(): Promise<void> {
    if (!this.tour) return;
    const detail = t("This command works on your own repository or settings, so it cannot run during the tour.");
    if (!(await vscode.window.showWarningMessage(t("End the tour first?"), { modal: true, detail }, t("End the Tour"))))
      throw new vscode.CancellationError();
    await this.endTour();
  }

  async endTour(): Promise<void> {
    const { tour } = this;
    this.tour = undefined;
    this.announce();
    await tour?.close();
  }

  async close(): Promise<void> {
    await Promise.all([this.tour?.close(), this.repositories.sync([])]);
  }

  private announce(): void {
    this.scenes.emit();
    this.changes.emit({});
  }
}
