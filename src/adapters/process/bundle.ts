// The programs that must start quickly are each a small launcher in dist/, and a bundle of the same name in
// dist/bundles/. The launcher can then give V8 the bundle's compiled code, which Node 20's `require` cannot.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Script } from "node:vm";

/** The build writes each bundle as one function of this type. */
type BundleFunction = (module: { exports: unknown }, require: NodeJS.Require, file: string, folder: string) => void;

export const BUNDLE_FILE = join(__dirname, "bundles", basename(__filename));

/** With no `cachedData`, V8 compiles the source. */
export function loadBundle(cachedData: Buffer | undefined): Script {
  return new Script(readFileSync(BUNDLE_FILE, "utf8"), { filename: BUNDLE_FILE, cachedData });
}

/** Returns the bundle's exports. */
export function runBundle(script: Script): unknown {
  const bundle = { exports: {} };
  (script.runInThisContext() as BundleFunction)(bundle, require, __filename, __dirname);
  return bundle.exports;
}
