import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { listFolderByVersion } from "../../process/toolchains";
import { type EcosystemSetup, NO_PROXY_HOSTS } from "./ecosystem";
import { extractUrls, keepLocalPaths, parseToolConfig, readTextOrEmpty, stripUrlLogins } from "./user-config";
import { runJavaTool, withProbeFolder } from "./user-tools";

const REPEATED_ELEMENTS = ["server", "mirror", "profile", "repository", "pluginRepository", "activeProfile"];
const text = z.string().optional();
const expandEnv = (value: string): string =>
  value.replace(/\$\{env\.(\w+)\}/g, (match, name: string) => process.env[name] ?? match);
const url = z.string().transform((value) => stripUrlLogins(expandEnv(value)));
/** An element that is empty or malformed is left out. */
const element = <T extends z.ZodRawShape>(shape: T): z.ZodCatch<z.ZodOptional<z.ZodObject<T>>> =>
  z.object(shape).optional().catch(undefined);
const UpdatePolicy = element({ enabled: text, updatePolicy: text });
const Repositories = z.array(z.object({ id: text, url, releases: UpdatePolicy, snapshots: UpdatePolicy }));
const MavenProfile = z.object({
  id: text,
  activation: element({ activeByDefault: text, jdk: text }),
  repositories: element({ repository: Repositories }),
  pluginRepositories: element({ pluginRepository: Repositories }),
});
/** Servers, proxies and a profile's properties are left out, since they may hold credentials. */
const MavenSettings = z.object({
  settings: element({
    mirrors: element({ mirror: z.array(z.object({ id: text, mirrorOf: text, url, blocked: text })) }),
    profiles: element({ profile: z.array(MavenProfile) }),
    activeProfiles: element({ activeProfile: z.array(z.string()) }),
  }),
});

const ServerIds = z.object({ settings: element({ servers: element({ server: z.array(z.object({ id: text })) }) }) });

const PROBE_POM = `<project><modelVersion>4.0.0</modelVersion><groupId>probe</groupId><artifactId>probe</artifactId><version>0</version></project>`;

export async function readMavenSetup(): Promise<EcosystemSetup> {
  const fastXml = await import("fast-xml-parser");
  const parser = new fastXml.XMLParser({ parseTagValue: false, isArray: (name) => REPEATED_ELEMENTS.includes(name) });
  const parseXml = (source: string): unknown => parser.parse(source);
  const xml = readTextOrEmpty(join(homedir(), ".m2", "settings.xml"));
  const { settings } = parseToolConfig(xml, parseXml, MavenSettings);
  // A <server> holds the login for the repository of the same id.
  const loginIds = parseToolConfig(xml, parseXml, ServerIds).settings?.servers?.server.map(({ id }) => id) ?? [];
  const repositories = [
    ...(settings?.mirrors?.mirror.filter(({ blocked }) => blocked !== "true") ?? []),
    ...(settings?.profiles?.profile ?? []).flatMap(({ repositories, pluginRepositories }) => [
      ...(repositories?.repository ?? []),
      ...(pluginRepositories?.pluginRepository ?? []),
    ]),
  ];
  const sources = repositories.map((repository) => repository.url);
  return {
    registryUrls: sources.flatMap((source) => extractUrls(source)),
    urlsWithUnusedLogin: repositories.filter(({ id }) => loginIds.includes(id)).map((repository) => repository.url),
    needsJavaKeyStore: true,
    readablePaths: keepLocalPaths(sources),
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
      const sandboxSettings = { settings: { ...settings, interactiveMode: false, proxies: { proxy: proxies } } };
      return {
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- XMLBuilder only re-exports fast-xml-builder's class.
        files: { ".m2/settings.xml": new fastXml.XMLBuilder({ format: true }).build(sandboxSettings) },
        folderLinks: {
          ".m2/repository": join(cache, "maven", "repository"),
          ".m2/wrapper": join(cache, "maven", "wrapper"),
        },
      };
    },
  };
}

/** Run offline and with nothing downloaded, Maven fails with the URL of the repository that it would have asked. */
export function probeMaven(): Promise<string[]> {
  // Without a .mvn folder of its own, Maven would look for one in the folders above.
  return withProbeFolder({ "pom.xml": PROBE_POM, ".mvn/maven.config": "" }, async (cwd) => {
    const args = ["--batch-mode", "--offline", `-Dmaven.repo.local=${join(cwd, "repository")}`, "compile"];
    const downloads = listFolderByVersion(join(homedir(), ".m2", "wrapper", "dists"))
      .flatMap(listFolderByVersion)
      .flatMap((folder) => [folder, ...listFolderByVersion(folder)]);
    return extractUrls(await runJavaTool("mvn", args, cwd, downloads), { within: /\(\S+\) in offline mode/g });
  });
}
