import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { getCargoHome, listFolderByVersion } from "../../process/toolchains";
import { readCertificates } from "../certificates";
import type { EcosystemSetup } from "./ecosystem";
import { extractUrls, parseToolConfig, readTextOrEmpty, stripUrlLogins } from "./user-config";
import { runUserTool, withProbeFolder } from "./user-tools";

const text = z.string().transform(stripUrlLogins);
const path = z.string().transform((relative) => resolve(dirname(getCargoHome()), relative));
const Source = z.object({ "replace-with": text, registry: text, "local-registry": path, directory: path }).partial();
/** The part of Cargo's config that holds no credential. */
const CargoConfig = z.object({
  source: z.record(z.string(), Source).default({}),
  registries: z.record(z.string(), z.object({ index: text, protocol: text }).partial()).default({}),
  http: z.object({ cainfo: path, multiplexing: z.boolean() }).partial().default({}),
});
/** `dl` is the URL from which an index's crates are downloaded. */
const IndexConfig = z.object({ dl: text.optional() });

/** Cargo locks its downloads with these files, so sandboxes that share the downloads must share them too. */
const LOCK_FILES = [".package-cache", ".package-cache-mutate"];

export async function readCargoSetup(): Promise<EcosystemSetup> {
  const { stringify } = await import("smol-toml");
  const { source, registries, http } = await readCargoConfig();
  const { cainfo = "", ...otherHttpOptions } = http;
  return {
    registryUrls: extractUrls(JSON.stringify([source, registries])),
    certificates: readCertificates(process.env.CARGO_HTTP_CAINFO ?? cainfo),
    readablePaths: Object.values(source).flatMap((entry) => entry.directory ?? entry["local-registry"] ?? []),
    buildHome: ({ home, cache }) => ({
      env: { CARGO_HOME: join(home, ".cargo") },
      files: { ".cargo/config.toml": stringify({ source, registries, http: otherHttpOptions }) },
      folderLinks: { ".cargo/registry": join(cache, "cargo", "registry"), ".cargo/git": join(cache, "cargo", "git") },
      fileLinks: Object.fromEntries(LOCK_FILES.map((name) => [`.cargo/${name}`, join(cache, "cargo", name)])),
    }),
  };
}

/**
 * Cargo cannot print its registry, so this makes it look up a crate. Cargo then has a folder named after each index's
 * host, with a config.json that names the host of the downloads.
 */
export async function probeCargo(): Promise<string[]> {
  const { stringify } = await import("smol-toml");
  const config = await readCargoConfig();
  const sparseRegistries = Object.entries(config.registries).filter(([, { index }]) => index?.startsWith("sparse+"));
  const crate = { package: "cfg-if", version: "1" };
  const crates = [crate, ...sparseRegistries.map(([registry]) => ({ ...crate, registry }))];
  const dependencies = Object.fromEntries(crates.map((dependency, index) => [`d${index}`, dependency]));
  const manifest = { package: { name: "probe", version: "0.0.0" }, workspace: {}, dependencies };
  const files = { "Cargo.toml": stringify(manifest), "src/lib.rs": "", "home/config.toml": stringify(config) };
  return withProbeFolder(files, async (folder) => {
    const env = { CARGO_HOME: join(folder, "home"), CARGO_NET_RETRY: "1" };
    await runUserTool("cargo", ["generate-lockfile", "--manifest-path", join(folder, "Cargo.toml")], { env });
    const configuredHosts = extractUrls(JSON.stringify(config)).map((url) => new URL(url).hostname);
    return listFolderByVersion(join(folder, "home", "registry", "index")).flatMap((indexFolder) => {
      const { dl } = parseToolConfig(readTextOrEmpty(join(indexFolder, "config.json")), JSON.parse, IndexConfig);
      // The folder's name lacks the port, so it is used only for a host whose full URL is not in the config.
      const host = basename(indexFolder).replace(/-[\da-f]+$/, "");
      return dl ? [...extractUrls(dl), ...(configuredHosts.includes(host) ? [] : [`https://${host}`])] : [];
    });
  });
}

async function readCargoConfig(): Promise<z.infer<typeof CargoConfig>> {
  const { parse } = await import("smol-toml");
  const toml = readTextOrEmpty(join(getCargoHome(), "config")) || readTextOrEmpty(join(getCargoHome(), "config.toml"));
  const config = parseToolConfig(toml, parse, CargoConfig);
  for (const [variable, index = ""] of Object.entries(process.env)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1]?.toLowerCase().replaceAll("_", "-");
    if (name) config.registries[name] = { index: stripUrlLogins(index) };
  }
  return config;
}
