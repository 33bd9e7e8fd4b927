// Saves V8's compiled code beside each of the given bundles. See src/adapters/process/bundle.ts.
import { readFileSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

export function compileBundles(files) {
  // V8 would otherwise compile a function only at its first call.
  setFlagsFromString("--no-lazy");
  const scripts = files.map((file) => new Script(readFileSync(file, "utf8"), { filename: file }));
  // V8 accepts compiled code only under the flags with which it was saved.
  setFlagsFromString("--lazy");
  const suffix = `${process.version}-${process.platform}-${process.arch}.bin`;
  for (const [index, script] of scripts.entries())
    writeFileSync(`${files[index]}.${suffix}`, script.createCachedData());
}
