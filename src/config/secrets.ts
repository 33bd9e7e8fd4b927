import { listChannelSecrets } from "../adapters/channels/settings";
import { UserError } from "../lib/errors";
import type { Settings } from "./settings";

const PLACEHOLDER = /\$\{(?:env:)?(\w+)\}/g;

export type SecretValues = Partial<Record<string, string>>;

/** A token is filed under its hub's addresses, so that changing them never sends it somewhere else. */
export function hubTokenSecretName(addresses: string[]): string {
  return `hub ${addresses.join(" ")}`;
}

function placeholderNames(value: unknown): string[] {
  return [...new Set([...JSON.stringify(value).matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []))];
}

/** The names that stand as `${NAME}` where a Worker's tools need a secret. */
export function toolSecretNames(settings: Settings): string[] {
  return placeholderNames([settings["superagent.credentials"], settings["superagent.mcpServers"]]);
}

/** Those, and the channels'. */
export function allSecretNames(settings: Settings): string[] {
  return [...new Set([...toolSecretNames(settings), ...placeholderNames(channelSecrets(settings))])];
}

/** Refuses if one has no value. */
export function fillSecrets<T>(value: T, secrets: SecretValues): T {
  const valueOf = (_whole: string, name: string): string => {
    const secret = secrets[name];
    if (!secret) throw new UserError(describeMissingSecret(name));
    return secret;
  };
  return JSON.parse(JSON.stringify(value), (_key, part: unknown) =>
    typeof part === "string" ? part.replace(PLACEHOLDER, valueOf) : part,
  ) as T;
}

export function describeMissingSecret(name: string): string {
  return `The settings use the secret ${name}, which has no value. Run "Superagent: Set Secret", or set that environment variable.`;
}

function channelSecrets(settings: Settings): string[] {
  return Object.values(settings["superagent.channels"]).flatMap(listChannelSecrets);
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
