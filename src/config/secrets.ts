import { listChannelSecrets } from "../adapters/channels/settings";
import { SET_SECRET_ADVICE } from "../domain/model-problem";
import { UserError } from "../lib/errors";
import type { Settings } from "./settings";

/** In a setting, `${NAME}` or `${env:NAME}` stands for the secret of that name. */
const PLACEHOLDER = /\$\{(?:env:)?(\w+)\}/g;

export type SecretValues = Partial<Record<string, string>>;

/** A token is stored under its hub's addresses, so that changing them never sends it somewhere else. */
export function hubTokenSecretName(addresses: string[]): string {
  return `hub ${addresses.join(" ")}`;
}

export function findPlaceholderNames(value: unknown): string[] {
  return [...new Set([...JSON.stringify(value).matchAll(PLACEHOLDER)].flatMap(([, name]) => name ?? []))];
}

/** Returns the names of the secrets that a Worker's tools need. */
export function toolSecretNames(settings: Settings): string[] {
  return findPlaceholderNames([settings["superagent.credentials"], settings["superagent.mcpServers"]]);
}

export function allSecretNames(settings: Settings): string[] {
  const others = findPlaceholderNames([listAllChannelSecrets(settings), settings["superagent.model.endpoints"]]);
  return [...new Set([...toolSecretNames(settings), ...others])];
}

export function listSecretValues(secrets: SecretValues): string[] {
  return Object.values(secrets).flatMap((value) => value ?? []);
}

/** Replaces each placeholder in `value` with its secret. Throws if a secret has no value. */
export function fillSecrets<T>(value: T, secrets: SecretValues): T {
  const lookUp = (_whole: string, name: string): string => {
    const secret = secrets[name];
    if (!secret) throw new UserError(describeMissingSecret(name));
    return secret;
  };
  return JSON.parse(JSON.stringify(value), (_key, part: unknown) =>
    typeof part === "string" ? part.replace(PLACEHOLDER, lookUp) : part,
  ) as T;
}

export function describeMissingSecret(name: string): string {
  return `The settings use the secret ${name}, which has no value. ${SET_SECRET_ADVICE}`;
}

function listAllChannelSecrets(settings: Settings): string[] {
  return Object.values(settings["superagent.channels"]).flatMap(listChannelSecrets);
}

/** Returns the credentials that are written straight into the settings, without any scheme such as "Bearer". */
export function listLiteralSecrets(settings: Settings): string[] {
  const servers = Object.values(settings["superagent.mcpServers"]).map((server) =>
    "url" in server ? server.headers : server.env,
  );
  return [...Object.values(settings["superagent.credentials"]), ...servers]
    .flatMap((fields) => Object.entries(fields ?? {}))
    .filter(([name, value]) => /key|token|secret|pass|auth|cookie/i.test(name) && !value.includes("${"))
    .map(([, value]) => value.replace(/^\w+ /, ""))
    .concat(listAllChannelSecrets(settings).filter((value) => !value.includes("${")));
}
