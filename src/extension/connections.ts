import { basename, sep } from "node:path";
import * as vscode from "vscode";
import type { BoardMode, Scene } from "../api/board";
import { follow } from "../api/follow";
import type { Change, Client, Input, Name, Output } from "../api/table";
import { Listeners } from "../domain/listeners";
import { Refusal } from "../domain/refusal";
import type { Connection } from "../host/connection";
import { openTour } from "../host/tour/tour";
import { Repositories, type Repository, type RepositoryParts } from "./repositories";
import { t } from "./words";

const SELECTED = "selectedRoot";

const rootOf = ({ connection }: Repository): string => connection.site.checkout.root;

/**
 * This window's connections: to its repositories and, during a tour, to the scratch one.
 * As a client it stands for the one that the person is looking at. The others' work goes on meanwhile.
 */
export class Connections implements Client {
  private readonly changes = new Listeners<Change>();
  readonly onChange = this.changes.add;
  private readonly scenes = new Listeners<void>();
  readonly onScene = this.scenes.add;
  private readonly repositories: Repositories;
  private tour: { connection: Connection; close(): Promise<void> } | undefined;

  constructor(
    private readonly parts: Omit<RepositoryParts, "onChange"> & { watchTour: RepositoryParts["watch"] },
    private readonly memory: vscode.Memento,
  ) {
    this.repositories = new Repositories({ ...parts, onChange: this.changes.tell });
  }

  get mode(): BoardMode {
    if (this.tour) return "tour";
    return vscode.workspace.workspaceFolders?.length ? "folder" : "none";
  }

  get tourRoot(): string | undefined {
    return this.tour?.connection.site.checkout.root;
  }

  async scene(): Promise<Scene> {
    const all = this.tour ? [] : await this.repositories.all().catch(() => []);
    const repositories = await Promise.all(
      all.map(async (one) => {
        // Only a choice of several shows the count, and a hub that is down is slow to say so.
        const status = all.length > 1 ? await one.connection.call("status", {}).catch(() => undefined) : undefined;
        return { root: rootOf(one), name: basename(rootOf(one)), needs: status?.needs ?? 0 };
      }),
    );
    const current = await this.current().catch(() => undefined);
    return { mode: this.mode, repositories, root: current?.site.checkout.root, hub: current?.hub?.addresses.join() };
  }

  async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
    return (await this.current()).call(name, input);
  }

  async current(): Promise<Connection> {
    return this.tour?.connection ?? (await this.selected()).connection;
  }

  /** The person's own repository, for a command that changes it or its settings. */
  async selected(): Promise<Repository> {
    await this.leaveTour();
    const all = await this.repositories.all();
    const repository = all.find((one) => rootOf(one) === this.memory.get(SELECTED)) ?? all[0];
    if (!repository) throw new Refusal(t("No folder is open. Open your repository, or take the tour."));
    return repository;
  }

  /** The connection to this checkout, which the window then shows. With no checkout given, the current one. */
  async at(root: string | undefined): Promise<Connection> {
    if (root === undefined || root === this.tourRoot) return this.current();
    const repository = (await this.repositories.all()).find((one) => rootOf(one) === root);
    if (!repository)
      throw new Refusal(
        t(
          "This belongs to {0}, a tour that has ended or a folder that is not open. Open that folder, or start a new chat.",
          basename(root),
        ),
      );
    await this.leaveTour();
    await this.select(root);
    return repository.connection;
  }

  /** One for each store that shows. */
  async all(): Promise<Connection[]> {
    if (this.tour) return [this.tour.connection];
    const connections = (await this.repositories.all()).map(({ connection }) => connection);
    return connections.filter(
      ({ site }, index) => connections.findIndex((one) => one.site.store === site.store) === index,
    );
  }

  /** Turns to the repository that has this path in it, if one does. */
  async select(path: string): Promise<void> {
    const roots = (await this.repositories.all()).map(rootOf).sort((a, b) => b.length - a.length);
    const root = roots.find((one) => (path + sep).startsWith(one + sep));
    if (this.tour || root === undefined || root === rootOf(await this.selected())) return;
    await this.memory.update(SELECTED, root);
    this.announce();
  }

  /** The connection that has this ticket. If none has, the current one, which then says so. */
  async holding(ticket: string): Promise<Connection> {
    const current = await this.current();
    for (const connection of [current, ...(await this.repositories.all()).map((one) => one.connection)]) {
      if (await connection.call("ticket", { ticket }).catch(() => undefined)) return connection;
    }
    return current;
  }

  async foldersChanged(): Promise<void> {
    await this.repositories.sync().finally(() => this.announce());
  }

  async settingsChanged(): Promise<void> {
    if (this.repositories.haveMoved()) await this.foldersChanged();
    for (const { connection } of await this.repositories.all()) await connection.call("retry", {});
    this.changes.tell({});
  }

  /** Resolves when the recorded messages have been played, or the tour has been ended. */
  async takeTour(): Promise<void> {
    const tour = await openTour();
    const { connection } = tour;
    const ended = new AbortController();
    const previous = this.tour;
    const played = tour
      .play("editor", ({ id }) => follow(connection, id, {}, ended.signal), ended.signal)
      .catch((error: unknown) => {
        if (!ended.signal.aborted) throw error;
      });
    connection.onChange(this.changes.tell);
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
  async leaveTour(): Promise<void> {
    if (!this.tour) return;
    const detail = t("This is about your own repository or settings, which the tour leaves alone.");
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
    this.scenes.tell();
    this.changes.tell({});
  }
}
