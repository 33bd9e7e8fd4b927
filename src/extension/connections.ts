import * as vscode from "vscode";
import type { BoardMode } from "../api/board";
import { follow } from "../api/follow";
import type { Change, Client, Input, Name, Output } from "../api/table";
import { Listeners } from "../domain/listeners";
import { Refusal } from "../domain/refusal";
import type { Trigger } from "../domain/trigger";
import type { Configuration } from "../host/configuration";
import { Connection, type Outgoing } from "../host/connection";
import { findSite, homeFolder } from "../host/site";
import { openTour } from "../host/tour/tour";

interface Opened {
  connection: Connection;
  close(): Promise<void>;
}

/**
 * This window's connections: to the open folder and, during a tour, to the scratch repository.
 * As a client it stands for the one that the person is looking at. The folder's work goes on meanwhile.
 */
export class Connections implements Client {
  private readonly changes = new Listeners<Change>();
  readonly onChange = this.changes.add;
  private readonly modes = new Listeners<BoardMode>();
  readonly onMode = this.modes.add;
  private folder: Promise<Opened> | undefined;
  private tour: Opened | undefined;

  constructor(
    private readonly configuration: () => Configuration,
    /** Starts what runs for as long as a connection does. */
    private readonly watch: (client: Client) => { dispose(): void }[],
  ) {}

  get mode(): BoardMode {
    if (this.tour) return "tour";
    return vscode.workspace.workspaceFolders?.length ? "folder" : "none";
  }

  async call<N extends Name>(name: N, input: Input<N>): Promise<Output<N>> {
    return (await this.current()).call(name, input);
  }

  async send(message: Omit<Outgoing, "channel">): Promise<Trigger> {
    return (await this.current()).send({ ...message, channel: "editor" });
  }

  async retry(): Promise<void> {
    if (this.folder) await (await this.folder).connection.call("retry", {});
    this.changes.tell({});
  }

  /** Resolves when the recorded messages have been played, or the tour has been ended. */
  async takeTour(): Promise<void> {
    const tour = await openTour();
    const ended = new AbortController();
    const previous = this.tour;
    const played = tour
      .play("editor", ({ id }) => follow(tour.connection, id, {}, ended.signal))
      .catch((error: unknown) => {
        if (!ended.signal.aborted) throw error;
      });
    this.setTour(
      this.attach(tour.connection, () => {
        ended.abort();
        return tour.close();
      }),
    );
    await Promise.all([previous?.close(), played]);
  }

  async endTour(): Promise<void> {
    const { tour } = this;
    this.setTour(undefined);
    await tour?.close();
  }

  async close(): Promise<void> {
    await Promise.all([this.tour?.close(), this.folder?.then((opened) => opened.close())]);
  }

  private setTour(tour: Opened | undefined): void {
    this.tour = tour;
    this.modes.tell(this.mode);
    this.changes.tell({});
  }

  private async current(): Promise<Connection> {
    if (this.tour) return this.tour.connection;
    // A failure, such as a missing git, is not kept: the next call tries again.
    this.folder ??= this.openFolder().catch((error: unknown) => {
      this.folder = undefined;
      throw error;
    });
    return (await this.folder).connection;
  }

  private async openFolder(): Promise<Opened> {
    const folder = vscode.workspace.workspaceFolders?.[0];
    if (!folder) throw new Refusal("No folder is open. Open your repository, or take the tour.");
    const connection = new Connection(
      await findSite(folder.uri.fsPath, homeFolder(process.env)),
      this.configuration,
      true,
    );
    return this.attach(connection, () => connection.close());
  }

  private attach(connection: Connection, close: () => Promise<void>): Opened {
    connection.onChange(this.changes.tell);
    const watchers = vscode.Disposable.from(...this.watch(connection));
    return {
      connection,
      close(): Promise<void> {
        watchers.dispose();
        return close();
      },
    };
  }
}
