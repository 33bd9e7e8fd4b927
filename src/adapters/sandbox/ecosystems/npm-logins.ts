import { authorizationFromUrl, basicAuthorization, createLogin, isLoopbackUrl, type RegistryLogin } from "../logins";
import { expandConfigVariables } from "./user-config";

const NPMRC_LINE = /^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|([^\s#;]*))/gm;

/** Reads the logins in .npmrc text, where later lines win. `registryUrls` show which hosts use plain http. */
export function parseNpmLogins(npmrc: string, registryUrls: string[]): RegistryLogin[] {
  const config = new Map<string, string>();
  for (const [, key = "", ...values] of npmrc.matchAll(NPMRC_LINE))
    config.set(expandConfigVariables(key), expandConfigVariables(values.find(Boolean) ?? ""));
  const findAuthorization = (keyPrefix: string): string | undefined => {
    const get = (name: string): string | undefined => config.get(keyPrefix + name);
    const [token, encodedPair, user, password] = ["_authToken", "_auth", "username", "_password"].map(get);
    if (token) return `Bearer ${token}`;
    if (encodedPair) return `Basic ${encodedPair}`;
    return user && password ? basicAuthorization(user, Buffer.from(password, "base64").toString()) : undefined;
  };
  // The key of a login looks like `//host/path/:_authToken`.
  const scopes = new Set([...config.keys()].flatMap((key) => /^(\/\/.+):\w+$/.exec(key)?.[1] ?? []));
  const urls = [...config].flatMap(([key, value]) => (/(^|:)registry$/.test(key) && URL.canParse(value) ? value : []));
  return [
    ...[...scopes].flatMap((scope) => createLogin(addScheme(scope, registryUrls), findAuthorization(`${scope}:`))),
    ...urls.flatMap((url) => createLogin(url, authorizationFromUrl(new URL(url)))),
    // pnpm and Yarn 1 still accept a login that names no registry.
    ...createLogin(config.get("registry") ?? "", findAuthorization("")),
  ];
}

/** npm writes a login's scope with no scheme. This adds the configured one, else http if local, else https. */
function addScheme(scope: string, registryUrls: string[]): string {
  const [httpUrl, httpsUrl] = [`http:${scope}`, `https:${scope}`];
  const isConfigured = (url: string): boolean =>
    registryUrls.some((registryUrl) => `${registryUrl}/`.startsWith(`${new URL(url).origin}/`));
  if (!URL.canParse(httpUrl) || isConfigured(httpsUrl)) return httpsUrl;
  return isConfigured(httpUrl) || isLoopbackUrl(new URL(httpUrl)) ? httpUrl : httpsUrl;
}
