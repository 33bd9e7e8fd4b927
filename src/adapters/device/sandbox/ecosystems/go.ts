import { join } from "node:path";
import * as z from "zod";
import type { Ecosystem } from "./ecosystem";
import { addresses, ask, localPaths, parseConfig, withoutLogins } from "./person";

const NAMES = ["GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE", "GOFLAGS", "GOTOOLCHAIN"];

export async function findGo(): Promise<Ecosystem> {
  const answer = await ask("go", ["env", "-json", ...NAMES]);
  const theirs = parseConfig(withoutLogins(answer), JSON.parse, z.record(z.string(), z.string()));
  const proxies = (theirs.GOPROXY ?? "").split(/[,|]/);
  // GOSUMDB is a host, perhaps with a key after a plus sign, and then perhaps the address to ask instead.
  const checksums = (theirs.GOSUMDB ?? "").split(" ").at(-1)?.replace(/\+.*/, "") ?? "";
  const remote = [...proxies, checksums].filter((place) => place.includes("://") || place.includes("."));
  return {
    addresses: remote.flatMap((place) => addresses(place.includes("://") ? place : `https://${place}`)),
    withheld: addresses(answer.match(/https?:\/\/[^/"]*@[^/",|]+/g)?.join(" ") ?? ""),
    readable: localPaths(proxies),
    furnish: ({ home, cache }) => ({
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
