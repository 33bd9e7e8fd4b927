import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parse, stringify } from "yaml";
import * as z from "zod";
import { extractCertificates } from "../certificates";
import { type EcosystemSetup, NO_PROXY_HOSTS, type SandboxContext } from "./ecosystem";
import { parseNpmLogins } from "./npm-logins";
import {
  expandConfigVariables,
  extractUrls,
  parseToolConfig,
  pickUserVariables,
  readTextOrEmpty,
  stripUrlLogins,
} from "./user-config";
import { runUserTool, withProbeFolder } from "./user-tools";

const server = z.string().transform((address) => stripUrlLogins(expandConfigVariables(address)));
/** The part of Yarn Berry's config that holds no credential. */
const YarnBerryConfig = z
  .object({
    npmRegistryServer: server,
    npmScopes: z.record(z.string(), z.object({ npmRegistryServer: server.optional() })),
    httpsCaFilePath: z.string(),
    caFilePath: z.string(),
  })
  .partial();
type YarnBerryConfig = z.infer<typeof YarnBerryConfig>;

export async function readNodeSetup(): Promise<EcosystemSetup> {
  const [npm, yarn] = await Promise.all([
    runUserTool("npm", ["config", "list", "--long"]),
    runUserTool("yarn", ["config", "get", "registry"]),
  ]);
  const setting = (key: string): string => new RegExp(`^${key} = "(.+)"`, "m").exec(npm)?.[1] ?? "";
  const registries = Object.fromEntries(
    [...npm.matchAll(/^((?:@[\w.-]+:)?registry) = "(.+)"/gm)].flatMap(([, key = "", url = ""]) =>
      extractUrls(url).map((address) => [key, address]),
    ),
  );
  const classic = [
    ...readTextOrEmpty(join(homedir(), ".yarnrc")).matchAll(/^"?((?:@[\w.-]+:)?registry)"? +(.+)/gm),
  ].flatMap(([, key = "", url = ""]) => extractUrls(url).map((address) => `"${key}" "${address}"`));
  const { httpsCaFilePath, caFilePath, ...berry } = parseToolConfig(
    readTextOrEmpty(join(homedir(), ".yarnrc.yml")),
    parse,
    YarnBerryConfig,
  );
  const own = pickUserVariables([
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
  const listed = extractUrls(JSON.stringify([registries, yarn, classic, berry, own]));
  const files = [setting("globalconfig"), setting("userconfig") || join(homedir(), ".npmrc")];
  const logins = parseNpmLogins(files.map(readTextOrEmpty).join("\n"), listed);
  return {
    // A project's .npmrc often names the registry of a scope, and leaves only the login to the person's.
    registryUrls: [...listed, ...logins.map(({ scope }) => scope)],
    logins,
    certificates: authorities.flatMap((file) =>
      extractCertificates(readTextOrEmpty(resolve(homedir(), expandConfigVariables(file)))),
    ),
    hiddenPaths: files.filter((file) => /_auth|_password|\/\/[^/\s]*@/.test(readTextOrEmpty(file))),
    buildHome(site) {
      const { home, cache, caBundlePath: bundle } = site;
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
          ".npmrc": joinLines([...npmrc, ...(bundle ? [`cafile=${bundle}`] : [])]),
          ".config/pnpm/rc": joinLines([
            // Left to itself, pnpm would put its store in the worktree, because it cannot link to one on another mount.
            ...Object.entries(pnpm).map(([key, folder]) => `${key}=${folder}`),
            // With no terminal to ask on, pnpm fails when node_modules came from another store.
            "confirm-modules-purge=false",
          ]),
          ".yarnrc": joinLines([
            ...classic,
            `cache-folder ${JSON.stringify(join(cache, "yarn"))}`,
            // Two installs of Yarn 1 at once corrupt its cache.
            `--mutex ${JSON.stringify(`file:${join(cache, "yarn", ".mutex")}`)}`,
            "disable-self-update-check true",
          ]),
          ".yarnrc.yml": stringify(buildBerryConfig(berry, registries, site)),
        },
        folderLinks: {
          ".yarn/berry/cache": join(cache, "yarn-berry"),
          ".cache/node-gyp": join(cache, "node-gyp"),
          ".cache/ms-playwright": join(cache, "ms-playwright"),
        },
      };
    },
  };
}

/** Berry reads neither .npmrc nor the proxy's variables. Where the person has not set it up, it gets npm's registries. */
function buildBerryConfig(
  theirs: YarnBerryConfig,
  npm: Record<string, string>,
  { home, proxy }: SandboxContext,
): object {
  const scopes = Object.entries(npm).flatMap(([key, npmRegistryServer]) =>
    key.startsWith("@") ? [[key.slice(1, key.indexOf(":")), { npmRegistryServer }] as const] : [],
  );
  const servers = {
    npmRegistryServer: theirs.npmRegistryServer ?? npm.registry,
    npmScopes: { ...Object.fromEntries(scopes), ...theirs.npmScopes },
  };
  const plain = extractUrls(JSON.stringify(servers)).filter((address) => address.startsWith("http:"));
  return {
    ...servers,
    unsafeHttpWhitelist: plain.map((address) => new URL(address).hostname),
    globalFolder: join(home, ".yarn", "berry"),
    httpProxy: proxy.href,
    httpsProxy: proxy.href,
    networkSettings: Object.fromEntries(NO_PROXY_HOSTS.map((name) => [name, { httpProxy: "", httpsProxy: "" }])),
    enableTelemetry: false,
  };
}

/**
 * With no network, corepack fails with the address of the package manager that it would download. Yarn 1's is also the
 * registry that its lockfiles name, so it is asked for as if the person had set no other.
 */
export function probeCorepackRegistries(): Promise<string[]> {
  return withProbeFolder({ "package.json": "{}" }, async (cwd) => {
    const env = { COREPACK_HOME: join(cwd, "home"), COREPACK_NPM_REGISTRY: undefined };
    const managers = ["yarn@1.22.22", ...(process.env.COREPACK_NPM_REGISTRY ? [] : ["yarn@4.0.0", "pnpm@10.0.0"])];
    const answers = await Promise.all(
      managers.map((name) => runUserTool("corepack", [name, "--version"], { cwd, env, includeStderr: true })),
    );
    return extractUrls(
      answers
        .join("\n")
        .match(/can't reach .*/g)
        ?.join(" ") ?? "",
    );
  });
}

function joinLines(list: string[]): string {
  return `${list.join("\n")}\n`;
}
