import { secretsIn } from "../adapters/channels/settings";
import { Refusal } from "../domain/refusal";
import type { Settings } from "./settings";

const PLACEHOLDER = /\$\{(?:env:)?(\w+)\}/g;

export type Secrets = Partial<Record<string, string>>;

export const HUB_TOKEN = "SUPERAGENT_HUB_TOKEN";

/** A token is filed under its hub's addresses, so that changing them never sends it somewhere else. */
export function hubTokenName(addresses: string[]): string {
  return `hub ${addresses.join(" ")}`;
}

function namesIn(value: unknown): string[] {
  return [...new Set([...JSON.stringify(value).matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []))];
}

/** The names that stand as `${NAME}` where a Worker's tools need a secret. */
export function toolSecretNames(settings: Settings): string[] {
  return namesIn([settings["superagent.credentials"], settings["superagent.mcpServers"]]);
}

/** Those, and the channels'. */
export function secretNames(settings: Settings): string[] {
  return [...new Set([...toolSecretNames(settings), ...namesIn(channelSecrets(settings))])];
}

/** Refuses if one has no value. */
export function fill<T>(value: T, secrets: Secrets): T {
  const valueOf = (_whole: string, name: string): string => {
    const secret = secrets[name];
    if (!secret) throw new Refusal(missingSecret(name));
    return secret;
  };
  return JSON.parse(JSON.stringify(value), (_key, part: unknown) =>
    typeof part === "string" ? part.replace(PLACEHOLDER, valueOf) : part,
  ) as T;
}

export function missingSecret(name: string): string {
  return `The settings use the secret ${name}, which has no value. Run "Superagent: Set Secret", or set that environment variable.`;
}

function channelSecrets(settings: Settings): string[] {
  return Object.values(settings["superagent.channels"]).flatMap(secretsIn);
}

/** Credentials that a person has written straight into the settings, less any scheme such as "Bearer". */
export function literalSecrets(settings: Settings): string[] {
  const servers = Object.values(settings["superagent.mcpServers"]).map((server) =>
    "url" in server ? server.headers : server.env,
  );
  return [...Object.values(settings["superagent.credentials"]), ...servers]
    .flatMap((fields) => Object.entries(fields ?? {}))
    .filter(([name, value]) => /key|token|secret|pass|auth|cookie/i.test(name) && !value.includes("${"))
    .map(([, value]) => value.replace(/^\w+ /, ""))
    .concat(channelSecrets(settings).filter((value) => !value.includes("${")));
}
