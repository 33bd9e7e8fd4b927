// Reads the person's own config and asks their own tools, outside the sandbox. Nothing here looks at a repository.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import type * as z from "zod";
import { commandEnvironment, personalEnvironment } from "../../environment";

export const PROBE_TIMEOUT_MS = 20_000;
export const JAVA_TIMEOUT_MS = 120_000;

interface Asking {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  /** Whether the answer includes standard error. */
  errors?: boolean;
}

/** A tool that is missing says nothing. */
export function ask(program: string, args: string[], asking: Asking = {}): Promise<string> {
  // Under `npm run` or `npx`, npm's other variables describe the project that the host was started in.
  const own = Object.entries(personalEnvironment()).filter(
    ([name]) => !/^npm_(?!config_(registry|userconfig|cafile|strict.ssl|@))/i.test(name),
  );
  const env = {
    ...Object.fromEntries(own),
    ...commandEnvironment(),
    COLUMNS: "1000",
    NO_COLOR: "1",
    COREPACK_ENABLE_NETWORK: "0",
    RUSTUP_AUTO_INSTALL: "0",
    npm_config_update_notifier: "false",
    ...asking.env,
  };
  const options = { cwd: asking.cwd ?? homedir(), env, timeout: asking.timeoutMs ?? PROBE_TIMEOUT_MS };
  return new Promise((resolve) => {
    execFile(program, args, options, (_error, stdout, stderr) =>
      resolve(asking.errors ? stdout + stderr : stdout),
    ).stdin?.end();
  });
}

/** Runs `use` on a new folder with only these files, and deletes it. */
export async function inScratch<T>(files: Record<string, string>, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "superagent-probe-"));
  try {
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), content);
    }
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Empty if the file cannot be read. */
export function readText(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The part of a config that `schema` names. A config that is broken counts as empty. */
export function parseConfig<T>(text: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T {
  try {
    return schema.parse(parse(text) ?? {});
  } catch {
    return schema.parse({});
  }
}

export function configHome(): string {
  return process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** Those of these variables that the person has set, without the logins of any addresses in them. */
export function variables(names: string[]): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value = ""]) =>
      names.includes(name) ? [[name, withoutLogins(value)]] : [],
    ),
  );
}

export function withoutLogins(text: string): string {
  return text.replace(/:\/\/[^/\s"]*@/g, "://");
}

/** The web addresses in a text, without their logins. */
export function addresses(text: string): string[] {
  return withoutLogins(text).match(/https?:\/\/[^\s"'<>(),|\\]+/g) ?? [];
}

/** The paths among places that are each a path or an address. */
export function localPaths(places: string[]): string[] {
  return places.map((place) => (place.startsWith("file:///") ? fileURLToPath(place) : place)).filter(isAbsolute);
}

/** Fills in `${NAME}` from the environment, also in npm's form `${NAME?}` and Berry's `${NAME:-fallback}`. */
export function expand(text: string): string {
  return text.replace(
    /\$\{(\w+)(?:\?|:?-([^}]*))?\}/g,
    (_all, name: string, fallback: string | undefined) => process.env[name] || (fallback ?? ""),
  );
}
