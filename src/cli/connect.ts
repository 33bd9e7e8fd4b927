import { loadConfiguration } from "../client/command-line/load-configuration";
import type { GlobalOptions } from "../client/command-line/terminal";
import { Connection } from "../client/connection";
import type { Configuration } from "../config/configuration";
import { findRepositoryPaths, superagentHome } from "../config/repository-paths";

export async function withConnection<T>(
  options: GlobalOptions,
  /** Only a host that stays opens the channels. */
  { working, listening = false }: { working: boolean; listening?: boolean },
  use: (connection: Connection, configuration: Configuration) => Promise<T>,
): Promise<T> {
  const site = await findRepositoryPaths(options.repo ?? ".", superagentHome(process.env));
  const loaded = await loadConfiguration(options, working ? site.checkout.root : undefined, site.checkout.folder);
  const configuration = listening ? loaded : { ...loaded, channels: undefined };
  const connection = new Connection(site, () => configuration, working);
  try {
    return await use(connection, configuration);
  } finally {
    await connection.close();
  }
}
