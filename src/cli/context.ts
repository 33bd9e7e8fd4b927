import type { Configuration } from "../host/configuration";
import { Connection } from "../host/connection";
import { loadConfiguration } from "../host/settings-file";
import { findSite, homeFolder } from "../host/site";
import type { CommonOptions } from "../host/terminal";

export async function withConnection<T>(
  options: CommonOptions,
  /** Only a host that stays opens the channels. */
  { working, listening = false }: { working: boolean; listening?: boolean },
  use: (connection: Connection, configuration: Configuration) => Promise<T>,
): Promise<T> {
  const site = await findSite(options.repo ?? ".", homeFolder(process.env));
  const loaded = await loadConfiguration(options, working ? site.checkout.root : undefined, site.checkout.folder);
  const configuration = listening ? loaded : { ...loaded, channels: undefined };
  const connection = new Connection(site, () => configuration, working);
  try {
    return await use(connection, configuration);
  } finally {
    await connection.close();
  }
}
