import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { hostOf } from "../../../domain/host";
import { inheritedEnvironment } from "../environment";

const PROBE_TIMEOUT_MS = 20_000;

/** Where the person's own tools get packages. No address here holds a credential. */
export interface Registries {
  hosts: string[];
  /** Lines for .npmrc. */
  npm: string[];
  /** The default index first. */
  python: string[];
  go: string | undefined;
}

/** Asks the tools themselves, in the person's home, so that no repository has a say. */
export async function findRegistries(): Promise<Registries> {
  const [npm, yarn, pipHelp, pipConfig, uvHelp, uvSettings, go, gem] = await Promise.all([
    ask("npm", "config", "list", "--long"),
    ask("yarn", "config", "get", "registry"),
    ask("python3", "-m", "pip", "install", "--help"),
    ask("python3", "-m", "pip", "config", "list"),
    ask("uv", "help", "pip", "install"),
    ask("uv", "pip", "list", "--show-settings"),
    ask("go", "env", "GOPROXY"),
    ask("gem", "sources"),
  ]);
  const npmLines = [...npm.matchAll(/^((?:@[\w.-]+:)?registry) = "(.+)"/gm)].flatMap(([, key, url = ""]) =>
    addresses(url).map((address) => `${key}=${address}`),
  );
  const within = (text: string, pattern: RegExp): string[] => addresses(text.match(pattern)?.join(" ") ?? "");
  const python = [
    ...within(uvSettings, /given: Some\(\s*"[^"]+/g),
    ...within(pipHelp, /--index-url .*\(default \S+\)/g),
    ...within(pipConfig, /index-url=.*/g),
    ...within(uvSettings.includes("default: true") ? "" : uvHelp, /default package index \(by default: <[^>]+/g),
  ];
  const all = [...python, ...addresses([...npmLines, yarn, go, gem].join(" "))];
  return {
    hosts: [...new Set(all.flatMap((address) => hostOf(address) ?? []))],
    npm: npmLines,
    python: [...new Set(python)],
    go: addresses(go).join(",") || undefined,
  };
}

/** A Python index may keep its files on another host, which only its pages tell. */
export async function fileHostsOf(index: string): Promise<string[]> {
  const page = await fetch(`${index.replace(/\/$/, "")}/pip/`, { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) })
    .then((response) => response.text())
    .catch(() => "");
  return [
    ...new Set(
      [...page.matchAll(/href="(https?:\/\/[^/"]+)[^"]*\.whl/g)].flatMap(([, origin = ""]) => hostOf(origin) ?? []),
    ),
  ];
}

function addresses(text: string): string[] {
  return (text.match(/https?:\/\/[^\s"'<>(),|\\]+/g) ?? []).map((address) => address.replace(/\/\/[^/]*@/, "//"));
}

/** A tool that is missing says nothing. */
function ask(program: string, ...args: string[]): Promise<string> {
  const own = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(registry|userconfig|@)|PIP_|UV_|GOPROXY)/i.test(name),
  );
  const env = {
    ...inheritedEnvironment(),
    ...Object.fromEntries(own),
    COLUMNS: "1000",
    COREPACK_ENABLE_NETWORK: "0",
    npm_config_update_notifier: "false",
  };
  return new Promise((resolve) => {
    execFile(program, args, { cwd: homedir(), env, timeout: PROBE_TIMEOUT_MS }, (_error, stdout) => resolve(stdout));
  });
}
