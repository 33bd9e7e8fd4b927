import { join } from "node:path";
import { normalizeHost } from "../../lib/url";
import { buildJavaKeyStore, CA_BUNDLE_VARIABLES, extractCertificates, listTrustedCertificates } from "./certificates";
import { NO_PROXY_HOSTS, type SandboxHome } from "./ecosystems/ecosystem";
import type { SandboxPaths } from "./file-policy";
import { MKTEMP_SCRIPT } from "./macos";
import { REMOTE_HELPER_NAME, REMOTE_HELPER_SCRIPT } from "./partial-clone";
import type { SupervisorVariables } from "./protocol";
import type { PackageRegistries } from "./registries";
import { toolchainVariables } from "./tool-paths";

const CA_BUNDLE_FILE = ".config/certificates.pem";
const KEY_STORE_FILE = ".config/certificates.jks";

/** Builds the variables and files that give commands their own home, the shared cache, and the user's registries. */
export function buildSandboxHome(
  { worktree, home, temporary, cache, git }: SandboxPaths,
  { ecosystems, logins, certificates }: PackageRegistries,
  variables: SupervisorVariables,
  cacheSlot: number,
): SandboxHome {
  const extraCertificates = [...certificates, ...extractCertificates(variables.SUPERAGENT_AUTHORITY)];
  const caBundlePath = extraCertificates.length > 0 ? join(home, CA_BUNDLE_FILE) : undefined;
  const interceptedHosts = logins.flatMap(({ scope }) => (scope.startsWith("https:") ? [normalizeHost(scope)] : []));
  // A key store replaces the JDK's own, so Java gets one only if it must trust the login proxy.
  const needsKeyStore = ecosystems
    .flatMap(({ needsJavaKeyStore, registryUrls }) => (needsJavaKeyStore ? registryUrls : []))
    .some((url) => interceptedHosts.includes(normalizeHost(url)));
  const trusted = caBundlePath || needsKeyStore ? listTrustedCertificates(extraCertificates) : [];
  // Java reads neither HOME nor TMPDIR.
  const javaProperties = [`user.home=${home}`, `java.io.tmpdir=${temporary}`];
  if (needsKeyStore) javaProperties.push(`javax.net.ssl.trustStore=${join(home, KEY_STORE_FILE)}`);
  const sandboxHome: SandboxHome = {
    env: {
      HOME: home,
      TMPDIR: temporary,
      XDG_CONFIG_HOME: join(home, ".config"),
      XDG_DATA_HOME: join(home, ".local", "share"),
      XDG_STATE_HOME: join(home, ".local", "state"),
      // Tools also keep environments and settings in .cache, so only its folders of downloads link to the shared cache.
      XDG_CACHE_HOME: join(home, ".cache"),
      JAVA_TOOL_OPTIONS: [variables.JAVA_TOOL_OPTIONS, ...javaProperties.map((entry) => `"-D${entry}"`)].join(" "),
      ...toolchainVariables(),
      ...(caBundlePath && Object.fromEntries(CA_BUNDLE_VARIABLES.map((name) => [name, caBundlePath]))),
      // The sandbox library's own list also has private networks, which without the proxy cannot be reached or approved.
      NO_PROXY: NO_PROXY_HOSTS.join(","),
      no_proxy: NO_PROXY_HOSTS.join(","),
    },
    files: { ...git.homeFiles, ...(caBundlePath && { [CA_BUNDLE_FILE]: `${trusted.join("\n")}\n` }) },
    binaryFiles: needsKeyStore ? { [KEY_STORE_FILE]: buildJavaKeyStore(trusted).toString("base64") } : {},
    folderLinks: {},
    fileLinks: {},
    scripts: {
      ...(git.promisorRemote && { [`git-remote-${REMOTE_HELPER_NAME}`]: REMOTE_HELPER_SCRIPT }),
      ...(process.platform === "darwin" && { mktemp: MKTEMP_SCRIPT }),
    },
  };
  const context = { worktree, home, cache, cacheSlot, caBundlePath, proxy: new URL(variables.HTTP_PROXY) };
  for (const ecosystem of ecosystems) {
    for (const [kind, entries] of Object.entries(ecosystem.buildHome(context)))
      Object.assign(sandboxHome[kind as keyof SandboxHome], entries);
  }
  return sandboxHome;
}
