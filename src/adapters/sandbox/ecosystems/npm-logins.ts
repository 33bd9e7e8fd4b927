import { authorizationFromUrl, basicAuthorization, createLogin, isLoopbackUrl, type RegistryLogin } from "../logins";
import { expandConfigVariables } from "./user-config";

/** The logins in the text of .npmrc files, of which the last has the say. `registries` tell which hosts speak plain http. */
export function parseNpmLogins(npmrc: string, registries: string[]): RegistryLogin[] {
  const config = new Map(
    [...npmrc.matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|([^\s#;]*))/gm)].map(
      ([, key = "", ...values]) => [expandConfigVariables(key), expandConfigVariables(values.find(Boolean) ?? "")],
    ),
  );
  const authorization = (prefix: string): string | undefined => {
    const [token, pair, user, password] = ["_authToken", "_auth", "username", "_password"].map((name) =>
      config.get(prefix + name),
    );
    if (token) return `Bearer ${token}`;
    if (pair) return `Basic ${pair}`;
    return user && password ? basicAuthorization(user, Buffer.from(password, "base64").toString()) : undefined;
  };
  const places = new Set([...config.keys()].flatMap((key) => /^(\/\/.+):\w+$/.exec(key)?.[1] ?? []));
  const named = [...config].flatMap(([key, value]) => (/(^|:)registry$/.test(key) && URL.canParse(value) ? value : []));
  return [
    ...[...places].flatMap((place) => createLogin(addScheme(place, registries), authorization(`${place}:`))),
    ...named.flatMap((address) => createLogin(address, authorizationFromUrl(new URL(address)))),
    // pnpm and Yarn 1 still take a login that names no registry.
    ...createLogin(config.get("registry") ?? "", authorization("")),
  ];
}

/** npm writes the place of a login with no scheme. */
function addScheme(place: string, registries: string[]): string {
  const [plain, secure] = [`http:${place}`, `https:${place}`];
  const isListed = (address: string): boolean =>
    registries.some((registry) => `${registry}/`.startsWith(`${new URL(address).origin}/`));
  if (!URL.canParse(plain) || isListed(secure)) return secure;
  return isListed(plain) || isLoopbackUrl(new URL(plain)) ? plain : secure;
}
