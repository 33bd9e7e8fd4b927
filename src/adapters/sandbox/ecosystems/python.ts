import { devNull, homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { versionManagerPath } from "../../process/toolchains";
import { readCertificates } from "../certificates";
import { findLoginForRequest, type RegistryLogin } from "../logins";
import type { EcosystemSetup } from "./ecosystem";
import { findPythonLogins } from "./python-logins";
import {
  extractUrls,
  keepLocalPaths,
  parseToolConfig,
  pickUserVariables,
  readTextOrEmpty,
  stripUrlLogins,
  uniqueHosts,
  xdgConfigHome,
} from "./user-config";
import { runUserTool } from "./user-tools";

const INDEX_TIMEOUT_MS = 20_000;
const PIP_HELP_ARGS = ["-m", "pip", "install", "--help"];
const PIP_DEFAULT_INDEX = /--index-url .*\(default \S+\)/g;
const UV_DEFAULT_INDEX = /default package index \(by default: <[^>]+/g;
const PIP_OPTIONS = ["index-url", "extra-index-url", "find-links", "trusted-host", "no-index"];
/** The sections of pip's config. A later section overrides an earlier one. */
const PIP_SECTIONS = ["global", "install", ":env:"];
const UV_VARIABLES = [
  "INDEX",
  "DEFAULT_INDEX",
  "INDEX_URL",
  "EXTRA_INDEX_URL",
  "FIND_LINKS",
  "INSECURE_HOST",
  "INDEX_STRATEGY",
].map((name) => `UV_${name}`);
const SYSTEM_CONFIGS = ["/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/xdg/uv/uv.toml"];

const text = z.string();
const UvIndex = z
  .object({ name: text, url: text, default: z.boolean(), explicit: z.boolean(), format: text })
  .partial();
const UvIndexOptions = z
  .object({ "index-url": text, "extra-index-url": z.array(text), "find-links": z.array(text), "index-strategy": text })
  .partial();
/** The part of uv's config that says where packages come from. */
const UvConfig = UvIndexOptions.extend({
  index: z.array(UvIndex),
  pip: UvIndexOptions,
  "allow-insecure-host": z.array(text),
  "native-tls": z.boolean(),
  "system-certs": z.boolean(),
}).partial();

/** Reads the set-up of pip, uv and Poetry. */
export async function readPythonSetup(): Promise<EcosystemSetup> {
  const [pipHelp, pipConfig, uvHelp, uvSettings] = await Promise.all([
    runUserTool("python3", PIP_HELP_ARGS),
    runUserTool("python3", ["-m", "pip", "config", "list"]),
    runUserTool("uv", ["help", "pip", "install"]),
    runUserTool("uv", ["pip", "list", "--show-settings"]),
  ]);
  const pipOption = (name: string): string =>
    PIP_SECTIONS.map((section) => new RegExp(`^${section}\\.${name}=['"](.*)['"]$`, "m").exec(pipConfig)?.[1])
      .findLast(Boolean)
      ?.replaceAll("\\n", " ")
      .replace(/(?<=^| )~(?=\/)/g, homedir)
      .trim() ?? "";
  const pipVariables: Record<string, string> = {};
  for (const name of PIP_OPTIONS.filter(pipOption))
    pipVariables[`PIP_${name.toUpperCase().replaceAll("-", "_")}`] = stripUrlLogins(pipOption(name));
  const { parse, stringify } = await import("smol-toml");
  const uvConfigPath = process.env.UV_CONFIG_FILE ?? join(xdgConfigHome(), "uv", "uv.toml");
  const uvConfig = parseToolConfig(readTextOrEmpty(uvConfigPath), parse, UvConfig);
  const uvVariables = pickUserVariables(UV_VARIABLES);
  // If the user has no uv, its default index is unknown and so blocked. A uv that a command installs gets pip's index.
  const uvFallback = !uvHelp && pipVariables.PIP_INDEX_URL && { "index-url": pipVariables.PIP_INDEX_URL };
  const indexUrls = [
    ...extractUrls(uvSettings, { within: /given: Some\(\s*"[^"]+/g }),
    ...extractUrls(pipHelp, { within: PIP_DEFAULT_INDEX }),
    ...extractUrls(JSON.stringify([pipVariables, uvConfig, uvVariables])),
    ...(uvSettings.includes("default: true") ? [] : extractUrls(uvHelp, { within: UV_DEFAULT_INDEX })),
  ];
  const findLinks = [pipVariables.PIP_FIND_LINKS, uvVariables.UV_FIND_LINKS].flatMap(
    (list) => list?.split(/[\s,]+/) ?? [],
  );
  const rawConfig = JSON.stringify([
    PIP_OPTIONS.map(pipOption),
    uvConfig,
    UV_VARIABLES.map((name) => process.env[name]),
  ]);
  const logins = findPythonLogins([
    ...[...(process.env.UV_INDEX ?? "").matchAll(/([\w.-]+)=(\S+)/g)].map(([, name, url = ""]) => ({ name, url })),
    ...(uvConfig.index ?? []).map(({ name, url = "" }) => ({ name, url })),
    ...[...(rawConfig.match(/https?:\/\/[^\s"\\]+/g) ?? []), ...indexUrls].map((url) => ({ url })),
  ]);
  return {
    registryUrls: [...new Set(indexUrls)],
    logins,
    certificates: readCertificates(pipOption("cert")),
    readablePaths: keepLocalPaths([...findLinks, ...(uvConfig["find-links"] ?? [])]),
    hiddenPaths: [
      ...SYSTEM_CONFIGS.filter((file) => stripUrlLogins(readTextOrEmpty(file)) !== readTextOrEmpty(file)),
      // This hook of pyenv's rewrites its shims after `pip install`, and fails the command if they are read-only.
      versionManagerPath("PYENV_ROOT", "pyenv.d", "exec"),
    ],
    buildHome: ({ home, cache }) => ({
      env: {
        ...pipVariables,
        ...uvVariables,
        PIP_CACHE_DIR: join(cache, "pip"),
        // Every check installs anew, and imports few of the modules that pip would compile. uv compiles none either.
        PIP_COMPILE: "false",
        UV_CACHE_DIR: join(cache, "uv"),
        UV_LINK_MODE: "copy",
        POETRY_CACHE_DIR: join(cache, "poetry"),
        POETRY_VIRTUALENVS_IN_PROJECT: "true",
        // By default, Poetry would keep its environments in the shared cache.
        POETRY_VIRTUALENVS_PATH: join(home, ".local", "share", "virtualenvs"),
        POETRY_KEYRING_ENABLED: "false",
      },
      files: { ".config/uv/uv.toml": stripUrlLogins(stringify({ ...uvFallback, ...uvConfig })) },
    }),
  };
}

/** Poetry reads none of pip's config, and uses the index that pip has with no config. */
export async function probePoetry(): Promise<string[]> {
  const env = { PIP_CONFIG_FILE: devNull, PIP_INDEX_URL: undefined };
  const indexUrls = extractUrls(await runUserTool("python3", PIP_HELP_ARGS, { env }), { within: PIP_DEFAULT_INDEX });
  return [...indexUrls, ...(await Promise.all(indexUrls.map((url) => fetchPythonFileHosts(url)))).flat()];
}

/** A Python index may keep its files on other hosts. Only a package's page names them, so pip's page is read. */
export async function fetchPythonFileHosts(indexUrl: string, logins: RegistryLogin[] = []): Promise<string[]> {
  const pageUrl = `${indexUrl.replace(/\/$/, "")}/pip/`;
  const login = URL.canParse(pageUrl) ? findLoginForRequest(logins, "GET", new URL(pageUrl)) : undefined;
  const page = await fetch(pageUrl, {
    signal: AbortSignal.timeout(INDEX_TIMEOUT_MS),
    ...(login && { headers: { authorization: login.authorization }, redirect: "manual" }),
  })
    .then((response) => response.text())
    .catch(() => "");
  return uniqueHosts([...page.matchAll(/href="(https?:\/\/[^/"]+)[^"]*\.whl/g)].map(([, origin = ""]) => origin));
}
