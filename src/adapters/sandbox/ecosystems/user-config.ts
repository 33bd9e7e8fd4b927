// Reads the person's own config and asks their own tools, outside the sandbox. Nothing here looks at a repository.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import type * as z from "zod";

/** Empty if the file cannot be read. */
export function readTextOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The part of a config that `schema` names. A config that is broken counts as empty. */
export function parseToolConfig<T>(text: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T {
  try {
    return schema.parse(parse(text) ?? {});
  } catch {
    return schema.parse({});
  }
}

export function xdgConfigHome(): string {
  return process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** Those of these variables that the person has set, without the logins of any addresses in them. */
export function pickUserVariables(names: string[]): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value = ""]) =>
      names.includes(name) ? [[name, stripUrlLogins(value)]] : [],
    ),
  );
}

export function stripUrlLogins(text: string): string {
  return text.replace(/:\/\/[^/\s"]*@/g, "://");
}

/** The web addresses in a text, without their logins. */
export function extractUrls(text: string): string[] {
  return stripUrlLogins(text).match(/https?:\/\/[^\s"'<>(),|\\]+/g) ?? [];
}

/** The paths among places that are each a path or an address. */
export function keepLocalPaths(places: string[]): string[] {
  return places.map((place) => (place.startsWith("file:///") ? fileURLToPath(place) : place)).filter(isAbsolute);
}

/** Fills in `${NAME}` from the environment, also in npm's form `${NAME?}` and Berry's `${NAME:-fallback}`. */
export function expandConfigVariables(text: string): string {
  return text.replace(
    /\$\{(\w+)(?:\?|:?-([^}]*))?\}/g,
    (_all, name: string, fallback: string | undefined) => process.env[name] || (fallback ?? ""),
  );
}
