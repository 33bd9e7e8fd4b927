import type { Settings } from "./settings";

const PLACEHOLDER = /\$\{(?:env:)?(\w+)\}/g;

type Filled = Pick<Settings, "superagent.credentials" | "superagent.mcpServers">;

/** The names that stand as `${NAME}` in the settings which may hold secrets. */
export function secretNames(settings: Settings): string[] {
  const text = JSON.stringify([settings["superagent.credentials"], settings["superagent.mcpServers"]]);
  return [...new Set([...text.matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []))];
}

export function fillSecrets(settings: Settings, secrets: Partial<Record<string, string>>): Filled {
  const fill = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value), (_key, part: unknown) =>
      typeof part === "string" ? part.replace(PLACEHOLDER, (_whole, name: string) => secrets[name] ?? "") : part,
    ) as T;
  return {
    "superagent.credentials": fill(settings["superagent.credentials"]),
    "superagent.mcpServers": fill(settings["superagent.mcpServers"]),
  };
}

/** Credentials that a person has written straight into the settings, less any scheme such as "Bearer". */
export function literalSecrets(settings: Settings): string[] {
  const servers = Object.values(settings["superagent.mcpServers"]).map((server) =>
    "url" in server ? server.headers : server.env,
  );
  return [...Object.values(settings["superagent.credentials"]), ...servers]
    .flatMap((fields) => Object.entries(fields ?? {}))
    .filter(([name, value]) => /key|token|secret|pass|auth|cookie/i.test(name) && !value.includes("${"))
    .map(([, value]) => value.replace(/^\w+ /, ""));
}
