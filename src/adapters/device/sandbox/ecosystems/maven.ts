import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { XMLBuilder, XMLParser } from "fast-xml-parser";
import * as z from "zod";
import { children } from "../toolchains";
import { type Ecosystem, LOOPBACK } from "./ecosystem";
import { addresses, ask, inScratch, JAVA_TIMEOUT_MS, localPaths, parseConfig, readText, withoutLogins } from "./person";

const LISTS = ["server", "mirror", "profile", "repository", "pluginRepository", "activeProfile"];
const text = z.string().optional();
const url = z
  .string()
  .transform((address) =>
    withoutLogins(address.replace(/\$\{env\.(\w+)\}/g, (all, name: string) => process.env[name] ?? all)),
  );
/** An element that is empty or malformed is left out. */
const element = <T extends z.ZodRawShape>(shape: T): z.ZodCatch<z.ZodOptional<z.ZodObject<T>>> =>
  z.object(shape).optional().catch(undefined);
const Policy = element({ enabled: text, updatePolicy: text });
const Repositories = z.array(z.object({ id: text, url, releases: Policy, snapshots: Policy }));
const Profile = z.object({
  id: text,
  activation: element({ activeByDefault: text, jdk: text }),
  repositories: element({ repository: Repositories }),
  pluginRepositories: element({ pluginRepository: Repositories }),
});
/** Servers, proxies and a profile's properties are left out, since they may hold credentials. */
const Settings = z.object({
  settings: element({
    mirrors: element({ mirror: z.array(z.object({ id: text, mirrorOf: text, url, blocked: text })) }),
    profiles: element({ profile: z.array(Profile) }),
    activeProfiles: element({ activeProfile: z.array(z.string()) }),
  }),
});

const Servers = z.object({ settings: element({ servers: element({ server: z.array(z.object({ id: text })) }) }) });

const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>probe</groupId><artifactId>probe</artifactId><version>0</version></project>`;

export function findMaven(): Ecosystem {
  const parser = new XMLParser({ parseTagValue: false, isArray: (name) => LISTS.includes(name) });
  const content = readText(join(homedir(), ".m2", "settings.xml"));
  const { settings } = parseConfig(content, (xml) => parser.parse(xml), Settings);
  const servers = parseConfig(content, (xml) => parser.parse(xml), Servers).settings?.servers?.server ?? [];
  const repositories = [
    ...(settings?.mirrors?.mirror.filter(({ blocked }) => blocked !== "true") ?? []),
    ...(settings?.profiles?.profile ?? []).flatMap(({ repositories, pluginRepositories }) => [
      ...(repositories?.repository ?? []),
      ...(pluginRepositories?.pluginRepository ?? []),
    ]),
  ];
  const places = repositories.map((repository) => repository.url);
  return {
    addresses: places.flatMap(addresses),
    withheld: repositories.filter(({ id }) => servers.some((server) => server.id === id)).map((locked) => locked.url),
    isJava: true,
    readable: localPaths(places),
    furnish({ cache, proxy }) {
      // Maven's own HTTP client takes a proxy's password only from its settings.
      const proxies = ["https", "http"].map((protocol) => ({
        id: protocol,
        protocol,
        host: proxy.hostname,
        port: proxy.port,
        username: decodeURIComponent(proxy.username),
        password: decodeURIComponent(proxy.password),
        nonProxyHosts: LOOPBACK.join("|"),
      }));
      const inside = { settings: { ...settings, interactiveMode: false, proxies: { proxy: proxies } } };
      return {
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- It is fast-xml-builder's class, under the parser's name.
        files: { ".m2/settings.xml": new XMLBuilder({ format: true }).build(inside) },
        links: {
          ".m2/repository": join(cache, "maven", "repository"),
          ".m2/wrapper": join(cache, "maven", "wrapper"),
        },
      };
    },
  };
}

/** Offline and with nothing downloaded, Maven fails with the address of the repository that it would ask. */
export function probeMaven(): Promise<string[]> {
  // Maven would look for a .mvn folder in the folders above.
  return inScratch({ "pom.xml": POM, ".mvn/maven.config": "" }, async (cwd) => {
    const args = ["--batch-mode", "--offline", `-Dmaven.repo.local=${join(cwd, "repository")}`, "compile"];
    const run = (program: string): Promise<string> => ask(program, args, { cwd, timeoutMs: JAVA_TIMEOUT_MS });
    const fromWrapper = children(join(homedir(), ".m2", "wrapper", "dists"))
      .flatMap(children)
      .flatMap((folder) => [folder, ...children(folder)])
      .map((folder) => join(folder, "bin", "mvn"))
      .findLast((program) => existsSync(program));
    const answer = (await run("mvn")) || (fromWrapper ? await run(fromWrapper) : "");
    return addresses(answer.match(/\(\S+\) in offline mode/g)?.join(" ") ?? "");
  });
}
