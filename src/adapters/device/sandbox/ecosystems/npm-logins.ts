import { authorizationIn, basic, isLoopback, type Login, loginTo } from "../logins";
import { expand } from "./person";

/** The logins in the text of .npmrc files, of which the last has the say. `registries` tell which hosts speak plain http. */
export function npmLogins(npmrc: string, registries: string[]): Login[] {
  const config = new Map(
    [...npmrc.matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|([^\s#;]*))/gm)].map(
      ([, key = "", ...values]) => [expand(key), expand(values.find(Boolean) ?? "")],
    ),
  );
  const authorization = (prefix: string): string | undefined => {
    const [token, pair, user, password] = ["_authToken", "_auth", "username", "_password"].map((name) =>
      config.get(prefix + name),
    );
    if (token) return `Bearer ${token}`;
    if (pair) return `Basic ${pair}`;
    return user && password ? basic(user, Buffer.from(password, "base64").toString()) : undefined;
  };
  const places = new Set([...config.keys()].flatMap((key) => /^(\/\/.+):\w+$/.exec(key)?.[1] ?? []));
  const named = [...config].flatMap(([key, value]) => (/(^|:)registry$/.test(key) && URL.canParse(value) ? value : []));
  return [
    ...[...places].flatMap((place) => loginTo(withScheme(place, registries), authorization(`${place}:`))),
    ...named.flatMap((address) => loginTo(address, authorizationIn(new URL(address)))),
    // pnpm and Yarn 1 still take a login that names no registry.
    ...loginTo(config.get("registry") ?? "", authorization("")),
  ];
}

/** npm writes the place of a login with no scheme. */
function withScheme(place: string, registries: string[]): string {
  const [plain, secure] = [`http:${place}`, `https:${place}`];
  const isListed = (address: string): boolean =>
    registries.some((registry) => `${registry}/`.startsWith(`${new URL(address).origin}/`));
  if (!URL.canParse(plain) || isListed(secure)) return secure;
  return isListed(plain) || isLoopback(new URL(plain)) ? plain : secure;
}
