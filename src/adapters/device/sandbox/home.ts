import { join } from "node:path";
import { TRUST_VARIABLES, trusted } from "./certificates";
import { LOOPBACK } from "./ecosystems/ecosystem";
import type { SandboxPlace } from "./policy";
import type { Furnishing, Given } from "./protocol";
import type { Registries } from "./registries";
import { toolchainVariables } from "./toolchains";

const BUNDLE = ".config/certificates.pem";

/** The variables, files and links that give commands a home of their own, the shared cache, and the person's registries. */
export function furnish(
  { worktree, home, temporary, cache }: SandboxPlace,
  { ecosystems }: Registries,
  { given, slot }: { given: Given; slot: number },
): Furnishing {
  const certificates = ecosystems.flatMap(({ certificates = [] }) => certificates);
  const bundle = certificates.length > 0 ? join(home, BUNDLE) : undefined;
  const site = { worktree, home, cache, slot, bundle, proxy: new URL(given.HTTP_PROXY) };
  const env = {
    HOME: home,
    TMPDIR: temporary,
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local", "share"),
    XDG_STATE_HOME: join(home, ".local", "state"),
    // Tools also keep environments and settings there, so only the folders known to hold downloads are shared.
    XDG_CACHE_HOME: join(home, ".cache"),
    // Java reads neither HOME nor TMPDIR.
    JAVA_TOOL_OPTIONS: `${given.JAVA_TOOL_OPTIONS} "-Duser.home=${home}" "-Djava.io.tmpdir=${temporary}"`.trim(),
    ...toolchainVariables(),
    ...(bundle && Object.fromEntries(TRUST_VARIABLES.map((name) => [name, bundle]))),
    // The library would also send private networks past the proxy, where nothing can be reached or approved.
    NO_PROXY: LOOPBACK.join(","),
    no_proxy: LOOPBACK.join(","),
  };
  const files = { ...(bundle && { [BUNDLE]: `${trusted(certificates).join("\n")}\n` }) };
  const parts: Partial<Furnishing>[] = [{ env, files }, ...ecosystems.map((ecosystem) => ecosystem.furnish(site))];
  const all = (kind: keyof Furnishing): Record<string, string> =>
    Object.fromEntries(parts.flatMap((part) => Object.entries(part[kind] ?? {})));
  return { env: all("env"), files: all("files"), links: all("links"), fileLinks: all("fileLinks") };
}
