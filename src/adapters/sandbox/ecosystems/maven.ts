import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { XMLBuilder, XMLParser } from "fast-xml-parser";
import * as z from "zod";
import { listFolderByVersion } from "../../process/toolchains";
import { type EcosystemSetup, NO_PROXY_HOSTS } from "./ecosystem";
import { extractUrls, keepLocalPaths, parseToolConfig, readTextOrEmpty, stripUrlLogins } from "./user-config";
import { JAVA_TIMEOUT_MS, runUserTool, withProbeFolder } from "./user-tools";

const REPEATED_ELEMENTS = ["server", "mirror", "profile", "repository", "pluginRepository", "activeProfile"];
const text = z.string().optional();
const url = z
  .string()
  .transform((address) =>
    stripUrlLogins(address.replace(/\$\{env\.(\w+)\}/g, (all, name: string) => process.env[name] ?? all)),
  );
/** An element that is empty or malformed is left out. */
const element = <T extends z.ZodRawShape>(shape: T): z.ZodCatch<z.ZodOptional<z.ZodObject<T>>> =>
  z.object(shape).optional().catch(undefined);
const MavenUpdatePolicy = element({ enabled: text, updatePolicy: text });
const MavenRepositories = z.array(
  z.object({ id: text, url, releases: MavenUpdatePolicy, snapshots: MavenUpdatePolicy }),
);
const MavenProfile = z.object({
  id: text,
  activation: element({ activeByDefault: text, jdk: text }),
  repositories: element({ repository: MavenRepositories }),
  pluginRepositories: element({ pluginRepository: MavenRepositories }),
});
/** Servers, proxies and a profile's properties are left out, since they may hold credentials. */
const MavenSettings = z.object({
  settings: element({
    mirrors: element({ mirror: z.array(z.object({ id: text, mirrorOf: text, url, blocked: text })) }),
    profiles: element({ profile: z.array(MavenProfile) }),
    activeProfiles: element({ activeProfile: z.array(z.string()) }),
  }),
});

const MavenServers = z.object({ settings: element({ servers: element({ server: z.array(z.object({ id: text })) }) }) });

const PROBE_POM = `<project><modelVersion>4.0.0</modelVersion><groupId>probe</groupId><artifactId>probe</artifactId><version>0</version></project>`;

export function readMavenSetup(): EcosystemSetup {
  const parser = new XMLParser({ parseTagValue: false, isArray: (name) => REPEATED_ELEMENTS.includes(name) });
  const content = readTextOrEmpty(join(homedir(), ".m2", "settings.xml"));
  const { settings } = parseToolConfig(content, (xml) => parser.parse(xml), MavenSettings);
  const servers = parseToolConfig(content, (xml) => parser.parse(xml), MavenServers).settings?.servers?.server ?? [];
  const repositories = [
    ...(settings?.mirrors?.mirror.filter(({ blocked }) => blocked !== "true") ?? []),
    ...(settings?.profiles?.profile ?? []).flatMap(({ repositories, pluginRepositories }) => [
      ...(repositories?.repository ?? []),
      ...(pluginRepositories?.pluginRepository ?? []),
    ]),
  ];
  const places = repositories.map((repository) => repository.url);
  return {
    registryUrls: places.flatMap(extractUrls),
    urlsWithUnusedLogin: repositories
      .filter(({ id }) => servers.some((server) => server.id === id))
      .map((locked) => locked.url),
    needsJavaKeyStore: true,
    readablePaths: keepLocalPaths(places),
    buildHome({ cache, proxy }) {
      // Maven's own HTTP client takes a proxy's password only from its settings.
      const proxies = ["https", "http"].map((protocol) => ({
        id: protocol,
        protocol,
        host: proxy.hostname,
        port: proxy.port,
        username: decodeURIComponent(proxy.username),
        password: decodeURIComponent(proxy.password),
        nonProxyHosts: NO_PROXY_HOSTS.join("|"),
      }));
      const inside = { settings: { ...settings, interactiveMode: false, proxies: { proxy: proxies } } };
      return {
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- It is fast-xml-builder's class, under the parser's name.
        files: { ".m2/settings.xml": new XMLBuilder({ format: true }).build(inside) },
        folderLinks: {
          ".m2/repository": join(cache, "maven", "repository"),
          ".m2/wrapper": join(cache, "maven", "wrapper"),
        },
      };
    },
  };
}

/** Offline and with nothing downloaded, Maven fails with the address of the repository that it would ask. */
export function probeMavenRegistries(): Promise<string[]> {
  // Maven would look for a .mvn folder in the folders above.
  return withProbeFolder({ "pom.xml": PROBE_POM, ".mvn/maven.config": "" }, async (cwd) => {
    const args = ["--batch-mode", "--offline", `-Dmaven.repo.local=${join(cwd, "repository")}`, "compile"];
    const run = (program: string): Promise<string> => runUserTool(program, args, { cwd, timeoutMs: JAVA_TIMEOUT_MS });
    const fromWrapper = listFolderByVersion(join(homedir(), ".m2", "wrapper", "dists"))
      .flatMap(listFolderByVersion)
      .flatMap((folder) => [folder, ...listFolderByVersion(folder)])
      .map((folder) => join(folder, "bin", "mvn"))
      .findLast((program) => existsSync(program));
    const answer = (await run("mvn")) || (fromWrapper ? await run(fromWrapper) : "");
    return extractUrls(answer.match(/\(\S+\) in offline mode/g)?.join(" ") ?? "");
  });
}
