import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Change } from "../api/table";
import type { Configuration } from "../host/configuration";
import { Connection } from "../host/connection";
import { hubOf } from "../host/hub";
import { findSite, homeFolder, type Site } from "../host/site";

export interface Repository {
  connection: Connection;
  /** The first of the workspace's folders that lies in its checkout. */
  folder: vscode.WorkspaceFolder;
}

export interface RepositoryParts {
  configuration: (folder: vscode.Uri) => Configuration;
  /** Starts what runs for as long as a store is open. */
  watch: (connection: Connection) => vscode.Disposable;
  onChange: (change: Change) => void;
}

/** One connection for each checkout that the workspace has a folder in. */
export class Repositories {
  private open: Repository[] = [];
  /** Two checkouts of one repository share a store, which is watched through only one of them. */
  private readonly watchers = new Map<Connection, vscode.Disposable>();
  private syncing: Promise<unknown> = Promise.resolve();
  private listed: Promise<Repository[]> | undefined;

  constructor(private readonly parts: RepositoryParts) {}

  /** Rejects if there are folders and none can be used. That, such as a missing git, is not kept. */
  all(): Promise<Repository[]> {
    return this.listed ?? this.sync();
  }

  /** Whether the settings now put a repository on another hub, or on none. */
  haveMoved(): boolean {
    return this.open.some((repository) => this.hasMoved(repository));
  }

  sync(folders = vscode.workspace.workspaceFolders ?? []): Promise<Repository[]> {
    const listed = this.syncing.then(() => this.follow(folders));
    this.syncing = listed.catch(() => this.listed === listed && (this.listed = undefined));
    return (this.listed = listed);
  }

  private async follow(folders: readonly vscode.WorkspaceFolder[]): Promise<Repository[]> {
    const sites = await Promise.allSettled(folders.map(({ uri }) => findSite(uri.fsPath, homeFolder(process.env))));
    const wanted: Repository[] = [];
    for (const [index, folder] of folders.entries()) {
      const site = sites[index];
      if (site?.status !== "fulfilled") continue;
      const same = ({ connection }: Repository): boolean => connection.site.checkout.root === site.value.checkout.root;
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
      if (![...this.watchers.keys()].some(({ site }) => site.store === connection.site.store))
        this.watchers.set(connection, this.parts.watch(connection));
    }
    const failure = sites.find((site) => site.status === "rejected");
    if (failure && wanted.length === 0) throw failure.reason;
    return wanted;
  }

  private hasMoved({ connection, folder }: Repository): boolean {
    return !isDeepStrictEqual(connection.hub, hubOf(connection.site, this.parts.configuration(folder.uri)));
  }

  private connect(site: Site, folder: vscode.WorkspaceFolder): Repository {
    const connection = new Connection(site, () => this.parts.configuration(folder.uri), true);
    connection.onChange(this.parts.onChange);
    return { connection, folder };
  }
}
