import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parse, stringify } from "smol-toml";
import * as z from "zod";
import { listFolderByVersion } from "../../process/toolchains";
import { extractCertificates } from "../certificates";
import type { EcosystemSetup } from "./ecosystem";
import { extractUrls, parseToolConfig, readTextOrEmpty, stripUrlLogins } from "./user-config";
import { runUserTool, withProbeFolder } from "./user-tools";

const text = z.string().transform(stripUrlLogins);
const path = z.string().transform((relative) => resolve(dirname(cargoHome()), relative));
const CargoSource = z
  .object({ "replace-with": text, registry: text, "local-registry": path, directory: path })
  .partial();
const CargoConfig = z.object({
  source: z.record(z.string(), CargoSource).default({}),
  registries: z.record(z.string(), z.object({ index: text, protocol: text }).partial()).default({}),
  http: z.object({ cainfo: path, multiplexing: z.boolean() }).partial().default({}),
});
type CargoConfig = z.infer<typeof CargoConfig>;

/** Cargo locks its downloads by files in its home, so sandboxes that share the downloads must share these. */
const LOCK_FILES = [".package-cache", ".package-cache-mutate"];

function cargoHome(): string {
  return process.env.CARGO_HOME || join(homedir(), ".cargo");
}

function readCargoConfig(): CargoConfig {
  const content = readTextOrEmpty(join(cargoHome(), "config")) || readTextOrEmpty(join(cargoHome(), "config.toml"));
  const config = parseToolConfig(content, parse, CargoConfig);
  for (const [variable, index = ""] of Object.entries(process.env)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1]?.toLowerCase().replaceAll("_", "-");
    if (name) config.registries[name] = { index: stripUrlLogins(index) };
  }
  return config;
}

export function readCargoSetup(): EcosystemSetup {
  const { source, registries, http } = readCargoConfig();
  const { cainfo = "", ...transport } = http;
  return {
    registryUrls: extractUrls(JSON.stringify([source, registries])),
    certificates: extractCertificates(readTextOrEmpty(process.env.CARGO_HTTP_CAINFO ?? cainfo)),
    readablePaths: Object.values(source).flatMap((place) => place.directory ?? place["local-registry"] ?? []),
    buildHome: ({ home, cache }) => ({
      env: { CARGO_HOME: join(home, ".cargo") },
      files: { ".cargo/config.toml": stringify({ source, registries, http: transport }) },
      folderLinks: { ".cargo/registry": join(cache, "cargo", "registry"), ".cargo/git": join(cache, "cargo", "git") },
      fileLinks: Object.fromEntries(LOCK_FILES.map((name) => [`.cargo/${name}`, join(cache, "cargo", name)])),
    }),
  };
}

/**
 * Cargo cannot print its registry. Once it has looked a crate up, it has a folder named after each index's host, with a
 * config.json that names the host of the downloads.
 */
export function probeCargoRegistries(): Promise<string[]> {
  const config = readCargoConfig();
  const others = Object.entries(config.registries).filter(([, { index }]) => index?.startsWith("sparse+"));
  const wanted = [{}, ...others.map(([registry]) => ({ registry }))];
  const manifest = {
    package: { name: "probe", version: "0.0.0" },
    workspace: {},
    dependencies: Object.fromEntries(wanted.map((from, n) => [`d${n}`, { package: "cfg-if", version: "1", ...from }])),
  };
  const files = { "Cargo.toml": stringify(manifest), "src/lib.rs": "", "home/config.toml": stringify(config) };
  return withProbeFolder(files, async (folder) => {
    const env = { CARGO_HOME: join(folder, "home"), CARGO_NET_RETRY: "1" };
    await runUserTool("cargo", ["generate-lockfile", "--manifest-path", join(folder, "Cargo.toml")], { env });
    const configured = extractUrls(JSON.stringify(config)).map((address) => new URL(address).hostname);
    return listFolderByVersion(join(folder, "home", "registry", "index")).flatMap((index) => {
      const { dl } = parseToolConfig(
        readTextOrEmpty(join(index, "config.json")),
        JSON.parse,
        z.object({ dl: text.optional() }),
      );
      // The folder's name lacks the port, which a configured address has.
      const host = basename(index).replace(/-[\da-f]+$/, "");
      return dl ? [...extractUrls(dl), ...(configured.includes(host) ? [] : [`https://${host}`])] : [];
    });
  });
}
