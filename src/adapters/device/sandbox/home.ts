import { join } from "node:path";
import { hostOf } from "../../../domain/host";
import { certificatesIn, TRUST_VARIABLES, trusted } from "./certificates";
import { type Furnishing, LOOPBACK } from "./ecosystems/ecosystem";
import { keyStore } from "./key-store";
import { MKTEMP_SCRIPT } from "./macos";
import { HELPER, HELPER_SCRIPT } from "./missing-objects";
import type { SandboxPlace } from "./policy";
import type { Given } from "./protocol";
import type { Registries } from "./registries";
import { toolchainVariables } from "./toolchains";

const BUNDLE = ".config/certificates.pem";
const KEY_STORE = ".config/certificates.jks";

/** The variables, files and links that give commands a home of their own, the shared cache, and the person's registries. */
export function furnish(
  { worktree, home, temporary, cache, git }: SandboxPlace,
  { ecosystems, logins }: Registries,
  { given, slot }: { given: Given; slot: number },
): Furnishing {
  const certificates = [
    ...ecosystems.flatMap(({ certificates = [] }) => certificates),
    ...certificatesIn(given.SUPERAGENT_AUTHORITY),
  ];
  const intercepted = logins.flatMap(({ scope }) => (scope.startsWith("https:") ? [hostOf(scope)] : []));
  // A key store takes the place of the JDK's own, so Java gets one only if it must trust the login proxy.
  const needsKeyStore = ecosystems.some(
    ({ isJava, addresses }) => isJava && addresses.some((address) => intercepted.includes(hostOf(address))),
  );
  const java = {
    // Java reads neither HOME nor TMPDIR.
    "user.home": home,
    "java.io.tmpdir": temporary,
    ...(needsKeyStore && { "javax.net.ssl.trustStore": join(home, KEY_STORE) }),
  };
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
    JAVA_TOOL_OPTIONS: [
      given.JAVA_TOOL_OPTIONS,
      ...Object.entries(java).map(([name, value]) => `"-D${name}=${value}"`),
    ].join(" "),
    ...toolchainVariables(),
    ...(bundle && Object.fromEntries(TRUST_VARIABLES.map((name) => [name, bundle]))),
    // The library would also send private networks past the proxy, where nothing can be reached or approved.
    NO_PROXY: LOOPBACK.join(","),
    no_proxy: LOOPBACK.join(","),
  };
  const files = { ...git.homeFiles, ...(bundle && { [BUNDLE]: `${trusted(certificates).join("\n")}\n` }) };
  const binaries = { ...(needsKeyStore && { [KEY_STORE]: keyStore(trusted(certificates)).toString("base64") }) };
  const parts: Partial<Furnishing>[] = [
    { env, files, binaries },
    ...ecosystems.map((ecosystem) => ecosystem.furnish(site)),
  ];
  const all = (kind: keyof Furnishing): Record<string, string> =>
    Object.fromEntries(parts.flatMap((part) => Object.entries(part[kind] ?? {})));
  return {
    env: all("env"),
    files: all("files"),
    binaries: all("binaries"),
    links: all("links"),
    fileLinks: all("fileLinks"),
  };
}

export function scriptsFor({ git }: SandboxPlace): Record<string, string> {
  return {
    ...(git.promisor && { [`git-remote-${HELPER}`]: HELPER_SCRIPT }),
    ...(process.platform === "darwin" && { mktemp: MKTEMP_SCRIPT }),
  };
}
