import { unescape } from "node:querystring";
import { getLocalPort, normalizeHost } from "../../lib/url";

/** The paths at which a GET makes a registry describe the account, or hand out its credentials. */
const ACCOUNT_PATHS =
  /\/-\/(whoami|user|npm\/v1\/(tokens|user)|v1\/(login|done))(\/|$)|\/api\/npm\/([^/]+\/)?auth(\/[^/]+)?\/?$/i;

/** The user's login to a package registry. A login never enters a sandbox. */
export interface RegistryLogin {
  /** The origin and the path that the login is for, with a slash at the end. */
  scope: string;
  /** The value of the Authorization header. */
  authorization: string;
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

/** Builds the Authorization header for the user name and password in a URL, if it has any. */
export function authorizationFromUrl({ username, password }: URL): string | undefined {
  return username || password ? basicAuthorization(unescape(username), unescape(password)) : undefined;
}

/** Returns a list of one login, or an empty list if there is no authorization or the address is not a URL. */
export function createLogin(address: string, authorization: string | undefined): RegistryLogin[] {
  if (!authorization || !URL.canParse(address)) return [];
  const { origin, pathname } = new URL(address);
  return [{ scope: origin + pathname.replace(/\/?$/, "/"), authorization }];
}

export function isLoopbackUrl(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

/** A login may be sent only over https, or to this machine. */
export function isSafeLogin({ scope }: RegistryLogin): boolean {
  const url = new URL(scope);
  // On macOS, commands reach this machine's ports without going through the proxy.
  if (process.platform === "darwin" && getLocalPort(normalizeHost(scope) ?? "") !== undefined) return false;
  return url.protocol === "https:" || isLoopbackUrl(url);
}

/** Finds the login with the longest scope that contains `url`, but only for a request that reads packages. */
export function findLoginForRequest(logins: RegistryLogin[], method: string, url: URL): RegistryLogin | undefined {
  const path = unescape(url.pathname);
  // A server that decodes a path before it resolves it, or drops what follows a semicolon, would leave the scope.
  const isAmbiguous = /\/\.\.?(\/|$)|\/\/|[\\;%]/.test(path);
  if (!["GET", "HEAD"].includes(method) || isAmbiguous || ACCOUNT_PATHS.test(path)) return undefined;
  return logins
    .filter(({ scope }) => `${url.origin}${url.pathname}/`.startsWith(scope))
    .sort((a, b) => b.scope.length - a.scope.length)[0];
}
