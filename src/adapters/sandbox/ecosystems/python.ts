import { devNull, homedir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import * as z from "zod";
import { normalizeHost } from "../../../lib/url";
import { versionManagerFolder } from "../../process/toolchains";
import { extractCertificates } from "../certificates";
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
  xdgConfigHome,
} from "./user-config";
import { PROBE_TIMEOUT_MS, runUserTool } from "./user-tools";

const PIP_OPTIONS = ["index-url", "extra-index-url", "find-links", "trusted-host", "no-index"];
/** Each overrides those before it. */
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
const UvConfig = UvIndexOptions.extend({
  index: z.array(UvIndex),
  pip: UvIndexOptions,
  "allow-insecure-host": z.array(text),
  "native-tls": z.boolean(),
  "system-certs": z.boolean(),
}).partial();

export async function readPythonSetup(): Promise<EcosystemSetup> {
  const [pipHelp, pipList, uvHelp, uvSettings] = await Promise.all([
    runUserTool("python3", ["-m", "pip", "install", "--help"]),
    runUserTool("python3", ["-m", "pip", "config", "list"]),
    runUserTool("uv", ["help", "pip", "install"]),
    runUserTool("uv", ["pip", "list", "--show-settings"]),
  ]);
  const pipOption = (name: string): string =>
    PIP_SECTIONS.map((section) => new RegExp(`^${section}\\.${name}=['"](.*)['"]$`, "m").exec(pipList)?.[1])
      .findLast(Boolean)
      ?.replaceAll("\\n", " ")
      .replace(/(?<=^| )~(?=\/)/g, homedir)
      .trim() ?? "";
  const pip = Object.fromEntries(
    PIP_OPTIONS.filter(pipOption).map((name) => [
      `PIP_${name.toUpperCase().replaceAll("-", "_")}`,
      stripUrlLogins(pipOption(name)),
    ]),
  );
  const uvFile = process.env.UV_CONFIG_FILE ?? join(xdgConfigHome(), "uv", "uv.toml");
  const uv = parseToolConfig(readTextOrEmpty(uvFile), parse, UvConfig);
  const uvOwn = pickUserVariables(UV_VARIABLES);
  // A uv that a command installs for itself could not reach its default index, which nobody has told us.
  const uvInside = uvHelp || !pip.PIP_INDEX_URL ? uv : { "index-url": pip.PIP_INDEX_URL, ...uv };
  const indexes = [
    ...within(uvSettings, /given: Some\(\s*"[^"]+/g),
    ...parsePipDefaultIndex(pipHelp),
    ...extractUrls(JSON.stringify([pip, uv, uvOwn])),
    ...within(uvSettings.includes("default: true") ? "" : uvHelp, /default package index \(by default: <[^>]+/g),
  ];
  const folders = [pip.PIP_FIND_LINKS, uvOwn.UV_FIND_LINKS].flatMap((list) => list?.split(/[\s,]+/) ?? []);
  const written = JSON.stringify([PIP_OPTIONS.map(pipOption), uv, UV_VARIABLES.map((name) => process.env[name])]);
  const named = [...(process.env.UV_INDEX ?? "").matchAll(/([\w.-]+)=(\S+)/g)].map(([, name, url]) => ({ name, url }));
  const logins = findPythonLogins([
    ...[...named, ...(uv.index ?? [])].map(({ name, url = "" }) => ({ name, url })),
    ...[...(written.match(/https?:\/\/[^\s"\\]+/g) ?? []), ...indexes].map((url) => ({ url })),
  ]);
  return {
    registryUrls: [...new Set(indexes)],
    logins,
    certificates: extractCertificates(readTextOrEmpty(pipOption("cert"))),
    readablePaths: keepLocalPaths([...folders, ...(uv["find-links"] ?? [])]),
    hiddenPaths: [
      ...SYSTEM_CONFIGS.filter((file) => stripUrlLogins(readTextOrEmpty(file)) !== readTextOrEmpty(file)),
      // This hook of pyenv's rewrites its shims after `pip install`, and fails the command if they are read-only.
      join(versionManagerFolder("PYENV_ROOT"), "pyenv.d", "exec"),
    ],
    buildHome: ({ home, cache }) => ({
      env: {
        ...pip,
        ...uvOwn,
        PIP_CACHE_DIR: join(cache, "pip"),
        UV_CACHE_DIR: join(cache, "uv"),
        UV_LINK_MODE: "copy",
        POETRY_CACHE_DIR: join(cache, "poetry"),
        POETRY_VIRTUALENVS_IN_PROJECT: "true",
        // The default is in the cache.
        POETRY_VIRTUALENVS_PATH: join(home, ".local", "share", "virtualenvs"),
        POETRY_KEYRING_ENABLED: "false",
      },
      files: { ".config/uv/uv.toml": stripUrlLogins(stringify(uvInside)) },
    }),
  };
}

/** Poetry reads none of pip's config, and uses the index that pip has with no config. */
export async function probePoetryRegistries(): Promise<string[]> {
  const env = { PIP_CONFIG_FILE: devNull, PIP_INDEX_URL: undefined };
  const indexes = parsePipDefaultIndex(await runUserTool("python3", ["-m", "pip", "install", "--help"], { env }));
  return [...indexes, ...(await Promise.all(indexes.map((index) => fetchPythonFileHosts(index)))).flat()];
}

/** A Python index may keep its files on another host, which only its pages tell. */
export async function fetchPythonFileHosts(index: string, logins: RegistryLogin[] = []): Promise<string[]> {
  const address = `${index.replace(/\/$/, "")}/pip/`;
  const login = URL.canParse(address) ? findLoginForRequest(logins, "GET", new URL(address)) : undefined;
  const page = await fetch(address, {
    signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
    ...(login && { headers: { authorization: login.authorization }, redirect: "manual" }),
  })
    .then((response) => response.text())
    .catch(() => "");
  return [
    ...new Set(
      [...page.matchAll(/href="(https?:\/\/[^/"]+)[^"]*\.whl/g)].flatMap(
        ([, origin = ""]) => normalizeHost(origin) ?? [],
      ),
    ),
  ];
}

function parsePipDefaultIndex(help: string): string[] {
  return within(help, /--index-url .*\(default \S+\)/g);
}

function within(output: string, pattern: RegExp): string[] {
  return extractUrls(output.match(pattern)?.join(" ") ?? "");
}
