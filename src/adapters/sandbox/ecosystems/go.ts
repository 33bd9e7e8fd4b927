import { join } from "node:path";
import * as z from "zod";
import type { EcosystemSetup } from "./ecosystem";
import { extractUrls, keepLocalPaths, parseToolConfig, stripUrlLogins } from "./user-config";
import { runUserTool } from "./user-tools";

const VARIABLES = ["GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE", "GOFLAGS", "GOTOOLCHAIN"];

export async function readGoSetup(): Promise<EcosystemSetup> {
  const output = await runUserTool("go", ["env", "-json", ...VARIABLES]);
  const goEnv = parseToolConfig(stripUrlLogins(output), JSON.parse, z.record(z.string(), z.string()));
  const proxies = (goEnv.GOPROXY ?? "").split(/[,|]/);
  // GOSUMDB has the form `host[+key] [url]`. If the URL is there, Go asks it instead of the host.
  const checksumServer = (goEnv.GOSUMDB ?? "").split(" ").at(-1)?.replace(/\+.*/, "") ?? "";
  const servers = [...proxies, checksumServer].filter((entry) => entry.includes("://") || entry.includes("."));
  return {
    registryUrls: servers.flatMap((server) => extractUrls(server.includes("://") ? server : `https://${server}`)),
    urlsWithUnusedLogin: extractUrls(output, { within: /https?:\/\/[^/"]*@[^/",|]+/g }),
    readablePaths: keepLocalPaths(proxies),
    buildHome: ({ home, cache }) => ({
      env: {
        ...Object.fromEntries(Object.entries(goEnv).filter(([, value]) => value)),
        // Go makes its module folders read-only, and then only root can delete the cache.
        GOFLAGS: `${goEnv.GOFLAGS ?? ""} -modcacherw`.trim(),
        GOPATH: join(home, "go"),
        GOBIN: join(home, "go", "bin"),
        GOMODCACHE: join(cache, "go-modules"),
        GOCACHE: join(cache, "go-build"),
      },
    }),
  };
}
