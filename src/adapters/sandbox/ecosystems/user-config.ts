// Reads the user's own config files and variables, outside the sandbox. Nothing here looks at a repository.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import type * as z from "zod";
import { normalizeHost } from "../../../lib/url";

export function readTextOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** Keeps only the part of a config that `schema` names. A broken config counts as empty. */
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

/** Returns those of the named variables that are set, with the logins removed from any URLs in them. */
export function pickUserVariables(names: string[]): Record<string, string> {
  const entries = Object.entries(process.env).filter(([name]) => names.includes(name));
  return Object.fromEntries(entries.map(([name, value = ""]) => [name, stripUrlLogins(value)]));
}

export function stripUrlLogins(text: string): string {
  return text.replace(/:\/\/[^/\s"]*@/g, "://");
}

/** Returns the http and https URLs in a text, without their logins. With `within`, only its matches are searched. */
export function extractUrls(text: string, { within }: { within?: RegExp } = {}): string[] {
  const searched = within ? (text.match(within) ?? []).join(" ") : text;
  return stripUrlLogins(searched).match(/https?:\/\/[^\s"'<>(),|\\]+/g) ?? [];
}

export function uniqueHosts(urls: string[]): string[] {
  return [...new Set(urls.flatMap((url) => normalizeHost(url) ?? []))];
}

/** Of a list of paths and URLs, keeps the absolute paths, and the `file:` URLs as paths. */
export function keepLocalPaths(sources: string[]): string[] {
  return sources.map((source) => (source.startsWith("file:///") ? fileURLToPath(source) : source)).filter(isAbsolute);
}

/** Fills in `${NAME}` from the environment, also in npm's form `${NAME?}` and Yarn Berry's `${NAME:-fallback}`. */
export function expandConfigVariables(text: string): string {
  return text.replace(
    /\$\{(\w+)(?:\?|:?-([^}]*))?\}/g,
    (_match, name: string, fallback: string | undefined) => process.env[name] || (fallback ?? ""),
  );
}
