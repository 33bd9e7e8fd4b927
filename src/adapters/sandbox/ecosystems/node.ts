import { homedir } from "node:os";
import { join, resolve } from "node:path";
import * as z from "zod";
import { readCertificates } from "../certificates";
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

const VARIABLES = ["COREPACK_NPM_REGISTRY", "COREPACK_INTEGRITY_KEYS", "YARN_NPM_REGISTRY_SERVER", "YARN_REGISTRY"];
const NPM_REGISTRY_LINE = /^((?:@[\w.-]+:)?registry) = "(.+)"/gm;
const YARN_REGISTRY_LINE = /^"?((?:@[\w.-]+:)?registry)"? +(.+)/gm;

const registryUrl = z.string().transform((url) => stripUrlLogins(expandConfigVariables(url)));
/** The part of the config of Yarn Berry (Yarn 2 and later) that holds no credential. */
const BerryConfig = z
  .object({
    npmRegistryServer: registryUrl,
    npmScopes: z.record(z.string(), z.object({ npmRegistryServer: registryUrl.optional() })),
    httpsCaFilePath: z.string(),
    caFilePath: z.string(),
  })
  .partial();
type BerryConfig = z.infer<typeof BerryConfig>;

/** Reads the set-up of npm, pnpm, Yarn and Corepack. */
export async function readNodeSetup(): Promise<EcosystemSetup> {
  const [npmConfig, yarnRegistry] = await Promise.all([
    runUserTool("npm", ["config", "list", "--long"]),
    runUserTool("yarn", ["config", "get", "registry"]),
  ]);
  const npmSetting = (key: string): string => new RegExp(`^${key} = "(.+)"`, "m").exec(npmConfig)?.[1] ?? "";
  const readHomeFile = (name: string): string => readTextOrEmpty(join(homedir(), name));
  const npmRegistries = Object.fromEntries(parseRegistryLines(npmConfig, NPM_REGISTRY_LINE));
  const yarnrc = parseRegistryLines(readHomeFile(".yarnrc"), YARN_REGISTRY_LINE).map(
    ([key, url]) => `"${key}" "${url}"`,
  );
  const { parse, stringify } = await import("yaml");
  const { httpsCaFilePath, caFilePath, ...berry } = parseToolConfig(readHomeFile(".yarnrc.yml"), parse, BerryConfig);
  const variables = pickUserVariables(VARIABLES);
  const caFiles = [npmSetting("cafile"), httpsCaFilePath, caFilePath].flatMap((file) => file || []);
  const npmrc = Object.entries(npmRegistries).map(([key, url]) => `${key}=${url}`);
  if (/^strict-ssl = false/m.test(npmConfig)) npmrc.push("strict-ssl=false");
  const configuredUrls = extractUrls(JSON.stringify([npmRegistries, yarnRegistry, yarnrc, berry, variables]));
  const npmrcPaths = [npmSetting("globalconfig"), npmSetting("userconfig") || join(homedir(), ".npmrc")];
  const logins = parseNpmLogins(npmrcPaths.map(readTextOrEmpty).join("\n"), configuredUrls);
  return {
    // A project's .npmrc often names the registry of a scope, and leaves only the login to the user's .npmrc.
    registryUrls: [...configuredUrls, ...logins.map(({ scope }) => scope)],
    logins,
    certificates: caFiles.flatMap((file) => readCertificates(resolve(homedir(), expandConfigVariables(file)))),
    hiddenPaths: npmrcPaths.filter((file) => /_auth|_password|\/\/[^/\s]*@/.test(readTextOrEmpty(file))),
    buildHome(context) {
      const { home, cache, cacheSlot, caBundlePath } = context;
      const pnpm = { "store-dir": join(cache, "pnpm-store"), "cache-dir": join(cache, "pnpm") };
      return {
        env: {
          ...variables,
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
          ".npmrc": joinLines([...npmrc, ...(caBundlePath ? [`cafile=${caBundlePath}`] : [])]),
          ".config/pnpm/rc": joinLines([
            // Left to itself, pnpm would put its store in the worktree, because it cannot link to one on another mount.
            ...Object.entries(pnpm).map(([key, folder]) => `${key}=${folder}`),
            // With no terminal to ask on, pnpm fails when node_modules came from another store.
            "confirm-modules-purge=false",
          ]),
          ".yarnrc": joinLines([
            ...yarnrc,
            // Two installs of Yarn 1 at once corrupt a cache. Its `--mutex` is no cure: that makes all its commands wait for
            // each other, and ends one that a busy machine holds up for five seconds.
            `cache-folder ${JSON.stringify(join(cache, "yarn", `cache-${cacheSlot}`))}`,
            "disable-self-update-check true",
          ]),
          ".yarnrc.yml": stringify(buildBerryConfig(berry, npmRegistries, context)),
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

function parseRegistryLines(config: string, line: RegExp): (readonly [key: string, url: string])[] {
  return [...config.matchAll(line)].flatMap(([, key = "", value = ""]) =>
    extractUrls(value).map((url) => [key, url] as const),
  );
}

/** Berry reads neither .npmrc nor the proxy's variables. Where the user has not set it up, it gets npm's registries. */
function buildBerryConfig(berry: BerryConfig, npm: Record<string, string>, { home, proxy }: SandboxContext): object {
  const npmScopes = Object.entries(npm).flatMap(([key, npmRegistryServer]) =>
    key.startsWith("@") ? [[key.slice(1, key.indexOf(":")), { npmRegistryServer }] as const] : [],
  );
  const registries = {
    npmRegistryServer: berry.npmRegistryServer ?? npm.registry,
    npmScopes: { ...Object.fromEntries(npmScopes), ...berry.npmScopes },
  };
  const httpUrls = extractUrls(JSON.stringify(registries)).filter((url) => url.startsWith("http:"));
  return {
    ...registries,
    unsafeHttpWhitelist: httpUrls.map((url) => new URL(url).hostname),
    globalFolder: join(home, ".yarn", "berry"),
    httpProxy: proxy.href,
    httpsProxy: proxy.href,
    networkSettings: Object.fromEntries(NO_PROXY_HOSTS.map((name) => [name, { httpProxy: "", httpsProxy: "" }])),
    enableTelemetry: false,
  };
}

/**
 * With no network, Corepack fails with the URL of the package manager that it would download. The host of Yarn 1 is also
 * the registry that Yarn's lockfiles name, so it is probed even if the user has set another registry.
 */
export function probeCorepack(): Promise<string[]> {
  return withProbeFolder({ "package.json": "{}" }, async (cwd) => {
    const env = { COREPACK_HOME: join(cwd, "home"), COREPACK_NPM_REGISTRY: undefined };
    const managers = ["yarn@1.22.22", ...(process.env.COREPACK_NPM_REGISTRY ? [] : ["yarn@4.0.0", "pnpm@10.0.0"])];
    const runs = managers.map((name) =>
      runUserTool("corepack", [name, "--version"], { cwd, env, includeStderr: true }),
    );
    return extractUrls((await Promise.all(runs)).join("\n"), { within: /can't reach .*/g });
  });
}

function joinLines(lines: string[]): string {
  return `${lines.join("\n")}\n`;
}
