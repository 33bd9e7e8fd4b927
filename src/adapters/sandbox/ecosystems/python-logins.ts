import { homedir } from "node:os";
import { join } from "node:path";
import { authorizationFromUrl, basicAuthorization, createLogin, type RegistryLogin } from "../logins";
import { readTextOrEmpty } from "./user-config";

/**
 * Finds the login of each index: in its URL, in uv's variables for a named index, or in .netrc. The other entries of
 * .netrc are not used, since that file holds logins to more than package registries.
 */
export function findPythonLogins(indexes: { url: string; name?: string | undefined }[]): RegistryLogin[] {
  const netrc = parseNetrc(readTextOrEmpty(process.env.NETRC ?? join(homedir(), ".netrc")));
  return indexes
    .filter(({ url }) => /^https?:/.test(url) && URL.canParse(url))
    .flatMap(({ url: address, name }) => {
      const url = new URL(address);
      const storedLogin = (name && findUvLogin(name)) || netrc.get(url.hostname);
      // An index keeps its files beside its `simple` folder.
      const scope = url.origin + url.pathname.replace(/\/\+?simple\/?$/, "/");
      return createLogin(scope, url.password ? authorizationFromUrl(url) : (storedLogin ?? authorizationFromUrl(url)));
    });
}

function findUvLogin(indexName: string): string | undefined {
  const prefix = `UV_INDEX_${indexName.toUpperCase().replace(/\W/g, "_")}`;
  const password = process.env[`${prefix}_PASSWORD`];
  return password && basicAuthorization(process.env[`${prefix}_USERNAME`] ?? "", password);
}

/** Returns the Authorization header for each host. Comments, macros and the `default` entry are skipped. */
function parseNetrc(text: string): Map<string, string> {
  const entries = text.replace(/^\s*#.*|^\s*macdef\s[^]*?(\n\s*\n|$(?![^]))/gm, "");
  const words = [...entries.matchAll(/"((?:\\.|[^"\\])*)"|\S+/g)].map(
    ([word, quoted]) => quoted?.replace(/\\(.)/g, "$1") ?? word,
  );
  const machines: Partial<Record<string, string>>[] = [];
  for (let key = words.shift(); key !== undefined; key = words.shift()) {
    if (key === "machine" || key === "default") machines.push({});
    if (["machine", "login", "password", "account"].includes(key))
      Object.assign(machines.at(-1) ?? {}, { [key]: words.shift() });
  }
  return new Map(
    machines.flatMap(({ machine, login = "", password }) =>
      machine && password ? [[machine.toLowerCase(), basicAuthorization(login, password)]] : [],
    ),
  );
}
