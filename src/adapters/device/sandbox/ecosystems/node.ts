import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parse, stringify } from "yaml";
import * as z from "zod";
import { certificatesIn } from "../certificates";
import { type Ecosystem, LOOPBACK, type Site } from "./ecosystem";
import { npmLogins } from "./npm-logins";
import { addresses, ask, expand, inScratch, parseConfig, readText, variables, withoutLogins } from "./person";

const server = z.string().transform((address) => withoutLogins(expand(address)));
/** The part of Yarn Berry's config that holds no credential. */
const Berry = z
  .object({
    npmRegistryServer: server,
    npmScopes: z.record(z.string(), z.object({ npmRegistryServer: server.optional() })),
    httpsCaFilePath: z.string(),
    caFilePath: z.string(),
  })
  .partial();
type Berry = z.infer<typeof Berry>;

export async function findNode(): Promise<Ecosystem> {
  const [npm, yarn] = await Promise.all([
    ask("npm", ["config", "list", "--long"]),
    ask("yarn", ["config", "get", "registry"]),
  ]);
  const setting = (key: string): string => new RegExp(`^${key} = "(.+)"`, "m").exec(npm)?.[1] ?? "";
  const registries = Object.fromEntries(
    [...npm.matchAll(/^((?:@[\w.-]+:)?registry) = "(.+)"/gm)].flatMap(([, key = "", url = ""]) =>
      addresses(url).map((address) => [key, address]),
    ),
  );
  const classic = [...readText(join(homedir(), ".yarnrc")).matchAll(/^"?((?:@[\w.-]+:)?registry)"? +(.+)/gm)].flatMap(
    ([, key = "", url = ""]) => addresses(url).map((address) => `"${key}" "${address}"`),
  );
  const { httpsCaFilePath, caFilePath, ...berry } = parseConfig(readText(join(homedir(), ".yarnrc.yml")), parse, Berry);
  const own = variables([
    "COREPACK_NPM_REGISTRY",
    "COREPACK_INTEGRITY_KEYS",
    "YARN_NPM_REGISTRY_SERVER",
    "YARN_REGISTRY",
  ]);
  const authorities = [setting("cafile"), httpsCaFilePath, caFilePath].flatMap((file) => file || []);
  const npmrc = [
    ...Object.entries(registries).map(([key, address]) => `${key}=${address}`),
    ...(/^strict-ssl = false/m.test(npm) ? ["strict-ssl=false"] : []),
  ];
  const listed = addresses(JSON.stringify([registries, yarn, classic, berry, own]));
  const files = [setting("globalconfig"), setting("userconfig") || join(homedir(), ".npmrc")];
  const logins = npmLogins(files.map(readText).join("\n"), listed);
  return {
    // A project's .npmrc often names the registry of a scope, and leaves only the login to the person's.
    addresses: [...listed, ...logins.map(({ scope }) => scope)],
    logins,
    certificates: authorities.flatMap((file) => certificatesIn(readText(resolve(homedir(), expand(file))))),
    hidden: files.filter((file) => /_auth|_password|\/\/[^/\s]*@/.test(readText(file))),
    furnish(site) {
      const { home, cache, bundle } = site;
      const pnpm = { "store-dir": join(cache, "pnpm-store"), "cache-dir": join(cache, "pnpm") };
      return {
        env: {
          ...own,
          npm_config_cache: join(cache, "npm"),
          npm_config_logs_dir: join(home, ".npm", "_logs"),
          npm_config_update_notifier: "false",
          pnpm_config_store_dir: pnpm["store-dir"],
          pnpm_config_cache_dir: pnpm["cache-dir"],
          PNPM_HOME: join(home, ".local", "share", "pnpm"),
          COREPACK_HOME: join(cache, "corepack"),
          // Corepack would add a packageManager field to the project's package.json.
          COREPACK_ENABLE_AUTO_PIN: "0",
        },
        files: {
          ".npmrc": lines([...npmrc, ...(bundle ? [`cafile=${bundle}`] : [])]),
          ".config/pnpm/rc": lines([
            // Left to itself, pnpm would put its store in the worktree, because it cannot link to one on another mount.
            ...Object.entries(pnpm).map(([key, folder]) => `${key}=${folder}`),
            // With no terminal to ask on, pnpm fails when node_modules came from another store.
            "confirm-modules-purge=false",
          ]),
          ".yarnrc": lines([
            ...classic,
            `cache-folder ${JSON.stringify(join(cache, "yarn"))}`,
            // Two installs of Yarn 1 at once corrupt its cache.
            `--mutex ${JSON.stringify(`file:${join(cache, "yarn", ".mutex")}`)}`,
            "disable-self-update-check true",
          ]),
          ".yarnrc.yml": stringify(berryConfig(berry, registries, site)),
        },
        links: {
          ".yarn/berry/cache": join(cache, "yarn-berry"),
          ".cache/node-gyp": join(cache, "node-gyp"),
          ".cache/ms-playwright": join(cache, "ms-playwright"),
        },
      };
    },
  };
}

/** Berry reads neither .npmrc nor the proxy's variables. Where the person has not set it up, it gets npm's registries. */
function berryConfig(theirs: Berry, npm: Record<string, string>, { home, proxy }: Site): object {
  const scopes = Object.entries(npm).flatMap(([key, npmRegistryServer]) =>
    key.startsWith("@") ? [[key.slice(1, key.indexOf(":")), { npmRegistryServer }] as const] : [],
  );
  const servers = {
    npmRegistryServer: theirs.npmRegistryServer ?? npm.registry,
    npmScopes: { ...Object.fromEntries(scopes), ...theirs.npmScopes },
  };
  const plain = addresses(JSON.stringify(servers)).filter((address) => address.startsWith("http:"));
  return {
    ...servers,
    unsafeHttpWhitelist: plain.map((address) => new URL(address).hostname),
    globalFolder: join(home, ".yarn", "berry"),
    httpProxy: proxy.href,
    httpsProxy: proxy.href,
    networkSettings: Object.fromEntries(LOOPBACK.map((name) => [name, { httpProxy: "", httpsProxy: "" }])),
    enableTelemetry: false,
  };
}

/**
 * With no network, corepack fails with the address of the package manager that it would download. Yarn 1's is also the
 * registry that its lockfiles name, so it is asked for as if the person had set no other.
 */
export function probeCorepack(): Promise<string[]> {
  return inScratch({ "package.json": "{}" }, async (cwd) => {
    const env = { COREPACK_HOME: join(cwd, "home"), COREPACK_NPM_REGISTRY: undefined };
    const managers = ["yarn@1.22.22", ...(process.env.COREPACK_NPM_REGISTRY ? [] : ["yarn@4.0.0", "pnpm@10.0.0"])];
    const answers = await Promise.all(
      managers.map((name) => ask("corepack", [name, "--version"], { cwd, env, errors: true })),
    );
    return addresses(
      answers
        .join("\n")
        .match(/can't reach .*/g)
        ?.join(" ") ?? "",
    );
  });
}

function lines(list: string[]): string {
  return `${list.join("\n")}\n`;
}
