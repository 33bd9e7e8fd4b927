import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { systemClock } from "../../adapters/clock";
import type { ChangeNotice } from "../../api/methods";
import { Connection } from "../../client/connection";
import { findConfiguredHub } from "../../client/hub";
import type { Configuration } from "../../config/configuration";
import { findRepositoryPaths, type RepositoryPaths, superagentHome } from "../../config/repository-paths";

export interface WorkspaceRepository {
  connection: Connection;
  /** The first workspace folder that lies in this repository's checkout. */
  folder: vscode.WorkspaceFolder;
}

export const getRoot = ({ connection }: WorkspaceRepository): string => connection.paths.checkout.root;

export interface RepositoriesDeps {
  configuration: (folder: vscode.Uri) => Configuration;
  /** Starts the background work that runs for as long as a store is open. */
  watch: (repository: WorkspaceRepository) => vscode.Disposable;
}

/** Keeps one connection for each checkout that the workspace has a folder in. */
export class WorkspaceRepositories {
  private open: WorkspaceRepository[] = [];
  /** Two checkouts of one repository share a store, which is watched through only one of them. */
  private readonly watchers = new Map<Connection, vscode.Disposable>();
  private syncing: Promise<unknown> = Promise.resolve();
  private listed: Promise<WorkspaceRepository[]> | undefined;

  constructor(
    private readonly deps: RepositoriesDeps,
    private readonly onChange: (change: ChangeNotice) => void,
  ) {}

  /** Rejects if there are folders and none can be used, as when git is missing. The next call then tries again. */
  all(): Promise<WorkspaceRepository[]> {
    return this.listed ?? this.sync();
  }

  /** Whether the settings now put a repository on another hub, or on none. */
  hasAnyHubChanged(): boolean {
    return this.open.some((repository) => this.hasHubChanged(repository));
  }

  /** Opens and closes connections until they match `folders`. */
  sync(folders = vscode.workspace.workspaceFolders ?? []): Promise<WorkspaceRepository[]> {
    const listed = this.syncing.then(() => this.reconcile(folders));
    this.syncing = listed.catch(() => this.listed === listed && (this.listed = undefined));
    return (this.listed = listed);
  }

  private async reconcile(folders: readonly vscode.WorkspaceFolder[]): Promise<WorkspaceRepository[]> {
    const home = superagentHome(process.env);
    const lookups = await Promise.allSettled(folders.map(({ uri }) => findRepositoryPaths(uri.fsPath, home)));
    const wanted: WorkspaceRepository[] = [];
    for (const [index, folder] of folders.entries()) {
      const lookup = lookups[index];
      if (lookup?.status !== "fulfilled") continue;
      const isSame = (repository: WorkspaceRepository): boolean => getRoot(repository) === lookup.value.checkout.root;
      const kept = this.open.find((repository) => isSame(repository) && !this.hasHubChanged(repository));
      if (!wanted.some(isSame)) wanted.push(kept ?? this.connect(lookup.value, folder));
    }
    const gone = this.open.filter((repository) => !wanted.includes(repository));
    this.open = wanted;
    for (const { connection } of gone) {
      this.watchers.get(connection)?.dispose();
      this.watchers.delete(connection);
    }
    await Promise.all(gone.map(({ connection }) => connection.close()));
    for (const { connection, folder } of wanted) {
      if (![...this.watchers.keys()].some(({ paths }) => paths.store === connection.paths.store))
        this.watchers.set(connection, this.deps.watch({ connection, folder }));
    }
    const failure = lookups.find((lookup) => lookup.status === "rejected");
    if (failure && wanted.length === 0) throw failure.reason;
    return wanted;
  }

  private hasHubChanged({ connection, folder }: WorkspaceRepository): boolean {
    const configured = findConfiguredHub(connection.paths, this.deps.configuration(folder.uri));
    return !isDeepStrictEqual(connection.hub, configured);
  }

  private connect(paths: RepositoryPaths, folder: vscode.WorkspaceFolder): WorkspaceRepository {
    const configuration = (): Configuration => this.deps.configuration(folder.uri);
    const { workspaceFile } = vscode.workspace;
    const workspace = (workspaceFile?.scheme === "file" ? workspaceFile : folder.uri).fsPath;
    const connection = new Connection(paths, configuration, true, systemClock, { hostKind: "window", workspace });
    connection.onChange(this.onChange);
    return { connection, folder };
  }
}
