import { join } from "node:path";
import * as z from "zod";
import type { EcosystemSetup } from "./ecosystem";
import { extractUrls, keepLocalPaths, parseToolConfig, stripUrlLogins } from "./user-config";
import { runUserTool } from "./user-tools";

const GO_VARIABLES = [
  "GOPROXY",
  "GOSUMDB",
  "GOPRIVATE",
  "GONOPROXY",
  "GONOSUMDB",
  "GOINSECURE",
  "GOFLAGS",
  "GOTOOLCHAIN",
];

export async function readGoSetup(): Promise<EcosystemSetup> {
  const answer = await runUserTool("go", ["env", "-json", ...GO_VARIABLES]);
  const theirs = parseToolConfig(stripUrlLogins(answer), JSON.parse, z.record(z.string(), z.string()));
  const proxies = (theirs.GOPROXY ?? "").split(/[,|]/);
  // GOSUMDB is a host, perhaps with a key after a plus sign, and then perhaps the address to ask instead.
  const checksums = (theirs.GOSUMDB ?? "").split(" ").at(-1)?.replace(/\+.*/, "") ?? "";
  const remote = [...proxies, checksums].filter((place) => place.includes("://") || place.includes("."));
  return {
    registryUrls: remote.flatMap((place) => extractUrls(place.includes("://") ? place : `https://${place}`)),
    urlsWithUnusedLogin: extractUrls(answer.match(/https?:\/\/[^/"]*@[^/",|]+/g)?.join(" ") ?? ""),
    readablePaths: keepLocalPaths(proxies),
    buildHome: ({ home, cache }) => ({
      env: {
        ...Object.fromEntries(Object.entries(theirs).filter(([, value]) => value)),
        // Go makes its module folders read-only, and then only root can delete the cache.
        GOFLAGS: `${theirs.GOFLAGS ?? ""} -modcacherw`.trim(),
        GOPATH: join(home, "go"),
        GOBIN: join(home, "go", "bin"),
        GOMODCACHE: join(cache, "go-modules"),
        GOCACHE: join(cache, "go-build"),
      },
    }),
  };
}
