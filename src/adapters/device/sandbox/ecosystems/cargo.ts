import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parse, stringify } from "smol-toml";
import * as z from "zod";
import { certificatesIn } from "../certificates";
import { children } from "../toolchains";
import type { Ecosystem } from "./ecosystem";
import { addresses, ask, inScratch, parseConfig, readText, withoutLogins } from "./person";

const text = z.string().transform(withoutLogins);
const path = z.string().transform((relative) => resolve(dirname(cargoHome()), relative));
const Source = z.object({ "replace-with": text, registry: text, "local-registry": path, directory: path }).partial();
const Config = z.object({
  source: z.record(z.string(), Source).default({}),
  registries: z.record(z.string(), z.object({ index: text, protocol: text }).partial()).default({}),
  http: z.object({ cainfo: path, multiplexing: z.boolean() }).partial().default({}),
});
type Config = z.infer<typeof Config>;

/** Cargo locks its downloads by files in its home, so sandboxes that share the downloads must share these. */
const LOCKS = [".package-cache", ".package-cache-mutate"];

function cargoHome(): string {
  return process.env.CARGO_HOME || join(homedir(), ".cargo");
}

function readConfig(): Config {
  const content = readText(join(cargoHome(), "config")) || readText(join(cargoHome(), "config.toml"));
  const config = parseConfig(content, parse, Config);
  for (const [variable, index = ""] of Object.entries(process.env)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1]?.toLowerCase().replaceAll("_", "-");
    if (name) config.registries[name] = { index: withoutLogins(index) };
  }
  return config;
}

export function findCargo(): Ecosystem {
  const { source, registries, http } = readConfig();
  const { cainfo = "", ...transport } = http;
  return {
    addresses: addresses(JSON.stringify([source, registries])),
    certificates: certificatesIn(readText(process.env.CARGO_HTTP_CAINFO ?? cainfo)),
    readable: Object.values(source).flatMap((place) => place.directory ?? place["local-registry"] ?? []),
    furnish: ({ home, cache }) => ({
      env: { CARGO_HOME: join(home, ".cargo") },
      files: { ".cargo/config.toml": stringify({ source, registries, http: transport }) },
      links: { ".cargo/registry": join(cache, "cargo", "registry"), ".cargo/git": join(cache, "cargo", "git") },
      fileLinks: Object.fromEntries(LOCKS.map((name) => [`.cargo/${name}`, join(cache, "cargo", name)])),
    }),
  };
}

/**
 * Cargo cannot print its registry. Once it has looked a crate up, it has a folder named after each index's host, with a
 * config.json that names the host of the downloads.
 */
export function probeCargo(): Promise<string[]> {
  const config = readConfig();
  const others = Object.entries(config.registries).filter(([, { index }]) => index?.startsWith("sparse+"));
  const wanted = [{}, ...others.map(([registry]) => ({ registry }))];
  const manifest = {
    package: { name: "probe", version: "0.0.0" },
    workspace: {},
    dependencies: Object.fromEntries(wanted.map((from, n) => [`d${n}`, { package: "cfg-if", version: "1", ...from }])),
  };
  const files = { "Cargo.toml": stringify(manifest), "src/lib.rs": "", "home/config.toml": stringify(config) };
  return inScratch(files, async (folder) => {
    const env = { CARGO_HOME: join(folder, "home"), CARGO_NET_RETRY: "1" };
    await ask("cargo", ["generate-lockfile", "--manifest-path", join(folder, "Cargo.toml")], { env });
    const configured = addresses(JSON.stringify(config)).map((address) => new URL(address).hostname);
    return children(join(folder, "home", "registry", "index")).flatMap((index) => {
      const { dl } = parseConfig(readText(join(index, "config.json")), JSON.parse, z.object({ dl: text.optional() }));
      // The folder's name lacks the port, which a configured address has.
      const host = basename(index).replace(/-[\da-f]+$/, "");
      return dl ? [...addresses(dl), ...(configured.includes(host) ? [] : [`https://${host}`])] : [];
    });
  });
}
