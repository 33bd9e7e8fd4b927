import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { ChangeNotice } from "../../api/methods";
import { Connection } from "../../client/connection";
import { findConfiguredHub } from "../../client/hub";
import type { Configuration } from "../../config/configuration";
import { findRepositoryPaths, type RepositoryPaths, superagentHome } from "../../config/repository-paths";

export interface WorkspaceRepository {
  connection: Connection;
  /** The first of the workspace's folders that lies in its checkout. */
  folder: vscode.WorkspaceFolder;
}

export interface WorkspaceRepositoriesDeps {
  configuration: (folder: vscode.Uri) => Configuration;
  /** Starts what runs for as long as a store is open. */
  watch: (connection: Connection) => vscode.Disposable;
  onChange: (change: ChangeNotice) => void;
}

/** One connection for each checkout that the workspace has a folder in. */
export class WorkspaceRepositories {
  private open: WorkspaceRepository[] = [];
  /** Two checkouts of one repository share a store, which is watched through only one of them. */
  private readonly watchers = new Map<Connection, vscode.Disposable>();
  private syncing: Promise<unknown> = Promise.resolve();
  private listed: Promise<WorkspaceRepository[]> | undefined;

  constructor(private readonly parts: WorkspaceRepositoriesDeps) {}

  /** Rejects if there are folders and none can be used. That, such as a missing git, is not kept. */
  all(): Promise<WorkspaceRepository[]> {
    return this.listed ?? this.sync();
  }

  /** Whether the settings now put a repository on another hub, or on none. */
  hasAnyHubChanged(): boolean {
    return this.open.some((repository) => this.hasMoved(repository));
  }

  sync(folders = vscode.workspace.workspaceFolders ?? []): Promise<WorkspaceRepository[]> {
    const listed = this.syncing.then(() => this.follow(folders));
    this.syncing = listed.catch(() => this.listed === listed && (this.listed = undefined));
    return (this.listed = listed);
  }

  private async follow(folders: readonly vscode.WorkspaceFolder[]): Promise<WorkspaceRepository[]> {
    const sites = await Promise.allSettled(
      folders.map(({ uri }) => findRepositoryPaths(uri.fsPath, superagentHome(process.env))),
    );
    const wanted: WorkspaceRepository[] = [];
    for (const [index, folder] of folders.entries()) {
      const site = sites[index];
      if (site?.status !== "fulfilled") continue;
      const same = ({ connection }: WorkspaceRepository): boolean =>
        connection.paths.checkout.root === site.value.checkout.root;
      const kept = this.open.find((one) => same(one) && !this.hasMoved(one));
      if (!wanted.some(same)) wanted.push(kept ?? this.connect(site.value, folder));
    }
    const gone = this.open.filter((repository) => !wanted.includes(repository));
    this.open = wanted;
    for (const { connection } of gone) {
      this.watchers.get(connection)?.dispose();
      this.watchers.delete(connection);
    }
    await Promise.all(gone.map(({ connection }) => connection.close()));
    for (const { connection } of wanted) {
      if (![...this.watchers.keys()].some(({ paths: site }) => site.store === connection.paths.store))
        this.watchers.set(connection, this.parts.watch(connection));
    }
    const failure = sites.find((site) => site.status === "rejected");
    if (failure && wanted.length === 0) throw failure.reason;
    return wanted;
  }

  private hasMoved({ connection, folder }: WorkspaceRepository): boolean {
    return !isDeepStrictEqual(
      connection.hub,
      findConfiguredHub(connection.paths, this.parts.configuration(folder.uri)),
    );
  }

  private connect(site: RepositoryPaths, folder: vscode.WorkspaceFolder): WorkspaceRepository {
    const connection = new Connection(site, () => this.parts.configuration(folder.uri), true);
    connection.onChange(this.parts.onChange);
    return { connection, folder };
  }
}
