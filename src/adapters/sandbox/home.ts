import { join } from "node:path";
import { normalizeHost } from "../../lib/url";
import { CA_BUNDLE_VARIABLES, extractCertificates, listTrustedCertificates } from "./certificates";
import { NO_PROXY_HOSTS, type SandboxHome } from "./ecosystems/ecosystem";
import type { SandboxPaths } from "./file-policy";
import { buildJavaKeyStore } from "./java-key-store";
import { MKTEMP_SCRIPT } from "./macos";
import { REMOTE_HELPER_NAME, REMOTE_HELPER_SCRIPT } from "./partial-clone";
import type { SupervisorVariables } from "./protocol";
import type { PackageRegistries } from "./registries";
import { toolchainVariables } from "./tool-paths";

const CA_BUNDLE_PATH = ".config/certificates.pem";
const KEY_STORE_PATH = ".config/certificates.jks";

/** The variables, files and links that give commands a home of their own, the shared cache, and the person's registries. */
export function buildSandboxHome(
  { worktree, home, temporary, cache, git }: SandboxPaths,
  { ecosystems, logins }: PackageRegistries,
  { given, slot }: { given: SupervisorVariables; slot: number },
): SandboxHome {
  const certificates = [
    ...ecosystems.flatMap(({ certificates = [] }) => certificates),
    ...extractCertificates(given.SUPERAGENT_AUTHORITY),
  ];
  const intercepted = logins.flatMap(({ scope }) => (scope.startsWith("https:") ? [normalizeHost(scope)] : []));
  // A key store takes the place of the JDK's own, so Java gets one only if it must trust the login proxy.
  const needsKeyStore = ecosystems.some(
    ({ needsJavaKeyStore: isJava, registryUrls: addresses }) =>
      isJava && addresses.some((address) => intercepted.includes(normalizeHost(address))),
  );
  const java = {
    // Java reads neither HOME nor TMPDIR.
    "user.home": home,
    "java.io.tmpdir": temporary,
    ...(needsKeyStore && { "javax.net.ssl.trustStore": join(home, KEY_STORE_PATH) }),
  };
  const bundle = certificates.length > 0 ? join(home, CA_BUNDLE_PATH) : undefined;
  const site = { worktree, home, cache, cacheSlot: slot, caBundlePath: bundle, proxy: new URL(given.HTTP_PROXY) };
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
    ...(bundle && Object.fromEntries(CA_BUNDLE_VARIABLES.map((name) => [name, bundle]))),
    // The library would also send private networks past the proxy, where nothing can be reached or approved.
    NO_PROXY: NO_PROXY_HOSTS.join(","),
    no_proxy: NO_PROXY_HOSTS.join(","),
  };
  const files = {
    ...git.homeFiles,
    ...(bundle && { [CA_BUNDLE_PATH]: `${listTrustedCertificates(certificates).join("\n")}\n` }),
  };
  const binaries = {
    ...(needsKeyStore && {
      [KEY_STORE_PATH]: buildJavaKeyStore(listTrustedCertificates(certificates)).toString("base64"),
    }),
  };
  const parts: Partial<SandboxHome>[] = [
    { env, files, binaryFiles: binaries },
    ...ecosystems.map((ecosystem) => ecosystem.buildHome(site)),
  ];
  const all = (kind: keyof SandboxHome): Record<string, string> =>
    Object.fromEntries(parts.flatMap((part) => Object.entries(part[kind] ?? {})));
  return {
    env: all("env"),
    files: all("files"),
    binaryFiles: all("binaryFiles"),
    folderLinks: all("folderLinks"),
    fileLinks: all("fileLinks"),
  };
}

export function buildSandboxScripts({ git }: SandboxPaths): Record<string, string> {
  return {
    ...(git.promisorRemote && { [`git-remote-${REMOTE_HELPER_NAME}`]: REMOTE_HELPER_SCRIPT }),
    ...(process.platform === "darwin" && { mktemp: MKTEMP_SCRIPT }),
  };
}
